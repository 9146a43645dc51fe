include "mlir/Pass/PassBase.td"

def LayOutDataPass : Pass<"hal-lay-out-data", "::mlir::ModuleOp"> {
  let summary = "Give each constant and global its offset in the variant's data";
}

def LowerHostPass : Pass<"hal-lower-host", "::mlir::ModuleOp"> {
  let summary = "Turn host code into LLVM functions that call the runtime through its table";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::cf::ControlFlowDialect",
                           "::mlir::LLVM::LLVMDialect", "::mlir::scf::SCFDialect",
                           "::stepwell::sw::SwDialect"];
}

def LinkVariantPass : Pass<"hal-link-variant", "::mlir::ModuleOp"> {
  let summary = "Put kernels beside host code, and add the two tables that the runtime looks up";
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

def VerifyHalPass : Pass<"hal-verify", "::mlir::ModuleOp"> {
  let summary = "Check that a variant is LLVM code and data, ready to be written";
}
