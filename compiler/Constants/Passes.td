include "mlir/Pass/PassBase.td"

class ConstantsPass<string flag> : Pass<flag, "::mlir::ModuleOp"> {
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::func::FuncDialect",
                           "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect",
                           "::stepwell::sw::SwDialect"];
}

def ConvertGlobalsPass : ConstantsPass<"input-convert-globals"> {
  let summary = "Turn `util` and `ml_program` globals into constants and `sw.global`";
  let description = [{
    Calls must be inlined. Functions marked `sw.initializer` become one, `@sw.initializer`, which
    uses no global and returns what they stored. A global that no other function stores to is a
    constant at each load. One with no initial value starts as zeros, with 0 for a dynamic size.
    A scalar is held as a tensor of rank 0. A global of dynamic shape becomes a last argument and a
    last result, which the function's `sw.reads` and `sw.writes` list.
  }];
}

def EvaluateInitializerPass : ConstantsPass<"flow-evaluate-initializer"> {
  let summary = "Run the initializer now, unless it needs what is known only at load";
}

def SplitConstantWorkPass : ConstantsPass<"flow-split-constant-work"> {
  let summary = "Take costly arithmetic on small constants out of elementwise ops";
}

def EvaluateConstantsPass : ConstantsPass<"flow-evaluate-constants"> {
  let summary = "Replace work on literals by its result, computed on this machine";
  let description = [{
    Leaves what would grow the data, what a contraction reads as cheaply in place, and what fails
    a check.
  }];
}

def HoistConstantsPass : ConstantsPass<"flow-hoist-constants"> {
  let summary = "Move work on parameters to the initializer";
  let description = [{ Leaves what `flow-evaluate-constants` would, and whatever holds a check. }];
}

def PackConstantsPass : ConstantsPass<"flow-pack-constants"> {
  let summary = "Give constant inputs of contractions the encoding that their schedule reads";
}
