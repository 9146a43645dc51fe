include "mlir/Pass/PassBase.td"

/// A pass on each function, which may build any of the ops that input leaves.
class RewritePass<string name> : Pass<name, "::mlir::func::FuncOp"> {
  let dependentDialects = ["::mlir::affine::AffineDialect", "::mlir::arith::ArithDialect",
                           "::mlir::linalg::LinalgDialect", "::mlir::math::MathDialect",
                           "::mlir::scf::SCFDialect", "::mlir::tensor::TensorDialect",
                           "::mlir::ub::UBDialect", "::stepwell::sw::SwDialect"];
}

def NoteOriginsPass : Pass<"input-note-origins", "::mlir::func::FuncOp"> {
  let summary = "Keep each op's name in its location, for the messages of checks";
}

def VerifySourcePass : Pass<"input-verify-source", "::mlir::ModuleOp"> {
  let summary = "Report types and forms of ops that cannot be compiled, before any pass meets them";
}

def LowerControlFlowPass : RewritePass<"input-lower-control-flow"> {
  let summary = "Rewrite branches and every kind of loop as `scf.if`, `scf.for` and `scf.while`";
  let description = [{ Afterwards each region has one block. `cf.assert` becomes `sw.assert`. }];
}

def InlineCallsPass : Pass<"input-inline-calls", "::mlir::ModuleOp"> {
  let summary = "Inline every call, and drop private functions";
  let description = [{
    Functions must have one block. Recursion and calls of functions with no body are errors.
  }];
}

def ResolveRanksPass : RewritePass<"input-resolve-ranks"> {
  let summary = "Give every tensor a rank";
  let description = [{ It is an error if nothing tells a rank, or if two things disagree. }];
}

def ExpandTensorOpsPass : RewritePass<"input-expand-tensor-ops"> {
  let summary = "Rewrite reshapes, gathers, scatters and other rare ops as ops that have checks";
}

def ExpandArithmeticPass : RewritePass<"input-expand-arithmetic"> {
  let summary = "Rewrite arithmetic on tensors as generics, and `index` ops as `arith` ops";
}

def InsertChecksPass : RewritePass<"input-insert-checks"> {
  let summary = "Check at run time what the verifier cannot: dynamic sizes, indices and divisors";
  let description = [{
    Afterwards no input can make an op touch memory outside its operands, or trap. It must run
    before any folding, which assumes that the program is right. It leaves out a check that is
    known to hold, and removes what follows one that is known to fail.
  }];
}

def DecomposePass : RewritePass<"input-decompose"> {
  let summary = "Rewrite every computation on tensors as a generic, a fill, a view or an insertion";
}

def ResolveSizesPass : RewritePass<"input-resolve-sizes"> {
  let summary = "Replace each `tensor.dim` by the earliest value that is known to equal it";
  let description = [{
    Afterwards a size is read only from a tensor whose operands do not tell it: an argument, a
    barrier, or what a loop or a branch may have resized. No check is repeated.
  }];
}

def RecordSignaturesPass : Pass<"input-record-signatures", "::mlir::func::FuncOp"> {
  let summary = "Note each function's names, types and agreeing sizes in `sw.signature`";
  let dependentDialects = ["::stepwell::sw::SwDialect"];
}

def VerifyInputPass : Pass<"input-verify", "::mlir::ModuleOp"> {
  let summary = "Report any op or type that later phases cannot compile";
}
