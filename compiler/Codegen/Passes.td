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

def ExpandNpuSchedulePass : Pass<"npu-expand-schedule", "::stepwell::sw::KernelOp"> {
  let summary = "Write out the FIFOs, the cores' code and the transfers that a schedule describes";
  let dependentDialects = ["::stepwell::aie::AieDialect", "::mlir::arith::ArithDialect",
                           "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"];
}

def SerializeDesignsPass : Pass<"npu-serialize-designs", "::stepwell::sw::KernelOp"> {
  let summary = "Replace each design by its text";
}

class GpuKernelPass<string flag> : Pass<flag, "::stepwell::sw::KernelOp"> {
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::gpu::GPUDialect",
                           "::mlir::math::MathDialect", "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"];
}

def SeparateIndicesPass : GpuKernelPass<"gpu-separate-indices"> {
  let summary = "Make every `index` that a program computes with an i64";
  let description = [{
    Afterwards an `index` is a position or a size, and fits 32 bits. A read that a failed check
    should have prevented is skipped, since a GPU's threads go on after one.
  }];
}

def ExpandGpuSchedulePass : GpuKernelPass<"gpu-expand-schedule"> {
  let summary = "Write out the launches and the code of one thread that a schedule describes";
  let description = [{ Afterwards the kernel has no linalg op and no schedule. }];
}

def ExpandGpuMathPass : GpuKernelPass<"gpu-expand-math"> {
  let summary = "Replace the functions that a CPU takes from its C library by arithmetic";
}

def SimplifyGpuOpsPass : GpuKernelPass<"gpu-simplify-ops"> {
  let summary = "Spell the arithmetic in launches with the few ops that every GPU has";
}

def LowerGpuMemoryPass : GpuKernelPass<"gpu-lower-memory"> {
  let summary = "Reach memory by words, and merge accesses to neighbouring elements";
  let description = [{
    Afterwards a launch loads and stores one, two or four i32, or an i8 or i16 where the chip can.
    The only scalars that it takes from outside are `index` and i32.
  }];
}

def EmulateIntegersPass : GpuKernelPass<"gpu-emulate-integers"> {
  let summary = "Compute with the widths of integer that the chip has";
  let description = [{
    Afterwards launches compute with i1, i32 and, where the chip has it, i64. An i8, i16 or f16
    exists only between a load or a store and its conversion. It refuses f64 that the chip lacks.
  }];
}

def LowerToSpirvPass : Pass<"vulkan-lower-to-spirv", "::mlir::ModuleOp"> {
  let summary = "Make each launch a SPIR-V module, and each kernel host code that launches those";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
                           "::mlir::LLVM::LLVMDialect", "::mlir::scf::SCFDialect",
                           "::mlir::spirv::SPIRVDialect"];
}

def LowerLaunchesToLLVMPass : Pass<"gpu-lower-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Likewise for AMD and NVIDIA, where each launch becomes a module of LLVM IR";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
                           "::mlir::func::FuncDialect", "::mlir::LLVM::LLVMDialect",
                           "::mlir::scf::SCFDialect", "::mlir::vector::VectorDialect"];
}

def LowerKernelsToLLVMPass : Pass<"codegen-lower-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Convert what is left of kernels to the LLVM dialect";
  let dependentDialects = ["::mlir::cf::ControlFlowDialect", "::mlir::LLVM::LLVMDialect",
                           "::mlir::vector::VectorDialect", "::mlir::ub::UBDialect"];
}

def VerifyCodegenPass : Pass<"codegen-verify", "::mlir::ModuleOp"> {
  let summary = "Check that a variant's kernels are all in the LLVM and SPIR-V dialects";
}
