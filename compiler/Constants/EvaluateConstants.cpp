// Does work on literals at compile time:
//   matmul(%x, mul(dense<[[1.0, 2.0]]>, dense<3.0>))  ->  matmul(%x, dense<[[3.0, 6.0]]>)
// Upstream's folders know few ops, and take minutes on real weights.

#include "compiler/Constants/ConstantWork.h"
#include "compiler/Constants/Evaluation.h"
#include "compiler/Constants/Passes.h"

namespace stepwell {
#define GEN_PASS_DEF_EVALUATECONSTANTSPASS
#include "compiler/Constants/Passes.h.inc"

namespace {
struct EvaluateConstants : impl::EvaluateConstantsPassBase<EvaluateConstants> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (isBeingEvaluated(module))
      return;
    // A check that fails must fail in the call that reaches it, and only there.
    for (auto kind : {ConstantWork::Kind::Literal, ConstantWork::Kind::LiteralThatCannotFail}) {
      ConstantWork work(llvm::to_vector(module.getOps<func::FuncOp>()), kind);
      if (work.getRoots().empty())
        return;
      FailureOr<SmallVector<ElementsAttr>> results =
          evaluate(module.getLoc(), [&](Emitter &b) { return work.clone(b); });
      if (succeeded(results))
        return work.replaceRoots(*results);
      if (!work.canFail())
        return;
    }
  }
};
} // namespace
} // namespace stepwell
