include "mlir/Pass/PassBase.td"

def VerifySourcePass : Pass<"input-verify-source", "::mlir::ModuleOp"> {
  let summary = "Report types and forms of ops that cannot be compiled, before any pass meets them";
}

def InsertChecksPass : Pass<"input-insert-checks", "::mlir::func::FuncOp"> {
  let summary = "Check at run time what the verifier cannot: dynamic sizes, indices and divisors";
  let description = [{
    Afterwards no input can make an op touch memory outside its operands, or trap. It must run
    before any folding, which assumes that the program is right.
  }];
  let dependentDialects = ["::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
                           "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect",
                           "::stepwell::sw::SwDialect"];
}

def InlineCallsPass : Pass<"input-inline-calls", "::mlir::ModuleOp"> {
  let summary = "Inline every call, and drop private functions";
  let description = [{ Recursion and calls of functions with no body are errors. }];
}

def DecomposePass : Pass<"input-decompose", "::mlir::func::FuncOp"> {
  let summary = "Rewrite every computation on tensors as a generic, a fill or an insertion";
  let dependentDialects = ["::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
                           "::mlir::linalg::LinalgDialect", "::mlir::math::MathDialect",
                           "::mlir::tensor::TensorDialect"];
}

def RecordSignaturesPass : Pass<"input-record-signatures", "::mlir::func::FuncOp"> {
  let summary = "Note each function's names, types and agreeing sizes in `sw.signature`";
  let dependentDialects = ["::stepwell::sw::SwDialect"];
}

def VerifyInputPass : Pass<"input-verify", "::mlir::ModuleOp"> {
  let summary = "Report any op or type that later phases cannot compile";
}
