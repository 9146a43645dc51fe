include "mlir/Pass/PassBase.td"

def ConvertTosaPass : Pass<"input-convert-tosa", "::mlir::ModuleOp"> {
  let summary = "Lower TOSA to linalg, tensor and scf";
  let description = [{
    Afterwards no TOSA op or type is left. Quantised types are their storage types, and
    results that had no rank have one, those of functions too. Arithmetic is on signless tensors,
    which `tensor.bitcast` makes from unsigned ones. Variables are `ml_program` globals.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::linalg::LinalgDialect",
                           "::mlir::math::MathDialect", "::mlir::ml_program::MLProgramDialect",
                           "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect",
                           "::stepwell::sw::SwDialect"];
}
