include "mlir/Pass/PassBase.td"

def ConvertForeignOpsPass : Pass<"input-convert-foreign-ops", "::mlir::ModuleOp"> {
  let summary = "Replace IREE's barriers and checks, `cf.assert` and `tensor.reshape`";
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect",
                           "::stepwell::sw::SwDialect"];
}
