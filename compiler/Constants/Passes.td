include "mlir/Pass/PassBase.td"

def ConvertGlobalsPass : Pass<"input-convert-globals", "::mlir::ModuleOp"> {
  let summary = "Turn `util` and `ml_program` globals into constants and `sw.global`";
  let description = [{
    A global that nothing stores to becomes a constant at each load. One with no initial value
    starts as zeros. A scalar is held as a tensor of rank 0.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::tensor::TensorDialect",
                           "::stepwell::sw::SwDialect"];
}

def PackConstantsPass : Pass<"flow-pack-constants", "::mlir::ModuleOp"> {
  let summary = "Give constant inputs of contractions the encoding that their schedule reads";
}
