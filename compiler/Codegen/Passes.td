include "mlir/Pass/PassBase.td"

def BufferizeKernelPass : Pass<"codegen-bufferize", "::stepwell::sw::KernelOp"> {
  let summary = "Make a kernel read and write its bindings in place";
  let dependentDialects = ["::mlir::bufferization::BufferizationDialect",
                           "::mlir::linalg::LinalgDialect", "::mlir::memref::MemRefDialect"];
}

def ExpandCpuSchedulePass : Pass<"cpu-expand-schedule", "::stepwell::sw::KernelOp"> {
  let summary = "Write out the grids, loops and vectors that a kernel's schedule describes";
  let description = [{ Afterwards the kernel has no linalg op and no schedule. }];
  let dependentDialects = ["::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
                           "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect"];
}

def LowerCpuMmaPass : Pass<"cpu-lower-mma", "::stepwell::sw::KernelOp"> {
  let summary = "Lower `sw.mma` to its instruction, or to plain arithmetic where a chip lacks it";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
                           "::mlir::vector::VectorDialect"];
}

def LowerCpuKernelAbiPass : Pass<"cpu-lower-kernel-abi", "::mlir::ModuleOp"> {
  let summary = "Give kernels and their workgroups the signatures that the runtime calls";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::LLVM::LLVMDialect",
                           "::mlir::scf::SCFDialect"];
}

def LowerKernelsToLLVMPass : Pass<"codegen-lower-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Convert what is left of kernels to the LLVM dialect";
  let dependentDialects = ["::mlir::cf::ControlFlowDialect", "::mlir::LLVM::LLVMDialect",
                           "::mlir::vector::VectorDialect", "::mlir::ub::UBDialect"];
}

def VerifyCodegenPass : Pass<"codegen-verify", "::mlir::ModuleOp"> {
  let summary = "Check that a variant's kernels are all in the LLVM dialect";
}
