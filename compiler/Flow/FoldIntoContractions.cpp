// Folds ops that only move or widen elements into the contraction that reads them:
//   batch_matmul(x[b, m, k], broadcast(w)[b, n, k])  ->  contraction(x[b, m, k], w[n, k])
// The kernel can read any layout and widen as it packs, so the copy would be pure cost.

#include "compiler/Dialect/Contraction.h"
#include "compiler/Flow/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

namespace stepwell {
#define GEN_PASS_DEF_FOLDINTOCONTRACTIONSPASS
#include "compiler/Flow/Passes.h.inc"

static bool onlyMovesOrWidens(Operation *op) {
  auto generic = dyn_cast_if_present<linalg::GenericOp>(op);
  return generic && generic.getNumDpsInputs() == 1 && generic.getNumResults() == 1 &&
         lookThroughWidening(generic.getBody()->getTerminator()->getOperand(0)).source ==
             generic.getBody()->getArgument(0);
}

/// The contraction with the producer of `input` folded in, or null.
static Operation *fold(IRRewriter &rewriter, Operation *contraction, unsigned input) {
  OpOperand &operand = contraction->getOpOperand(input);
  Operation *producer = operand.get().getDefiningOp();
  if (!onlyMovesOrWidens(producer) || !linalg::areElementwiseOpsFusable(&operand))
    return nullptr;

  // Fusion keeps a producer's result for its other users, so give it a producer with none.
  rewriter.setInsertionPoint(contraction);
  Operation *ownProducer = rewriter.clone(*producer);
  operand.set(ownProducer->getResult(0));
  Operation *fused = linalg::fuseElementwiseOps(rewriter, &operand)->fusedOp;
  operand.set(producer->getResult(0));
  rewriter.eraseOp(ownProducer);

  bool isStillOne = Contraction::match(fused).has_value();
  if (isStillOne)
    rewriter.replaceOp(contraction, fused);
  else
    rewriter.eraseOp(fused);
  return isStillOne ? fused : nullptr;
}

namespace {
struct FoldIntoContractions : impl::FoldIntoContractionsPassBase<FoldIntoContractions> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    for (Operation *op : llvm::to_vector(getOperation().getOps<linalg::GenericOp>()))
      if (Contraction::match(op))
        for (unsigned input : {0, 1})
          while (Operation *fused = fold(rewriter, op, input))
            op = fused;
  }
};
} // namespace
} // namespace stepwell
