// The gate at the end of flow. It also stands before IR that a user has edited and resumes from.

#include "compiler/Flow/Fusion.h"
#include "compiler/Flow/Passes.h"
#include "compiler/Schedule/Schedule.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace stepwell {
#define GEN_PASS_DEF_VERIFYFLOWPASS
#include "compiler/Flow/Passes.h.inc"

static LogicalResult verifyVariant(ModuleOp variant) {
  if (failed(verifyScheduledVariant(variant)))
    return failure();
  for (auto function : variant.getOps<func::FuncOp>()) {
    WalkResult walk = function.walk([](Operation *op) -> WalkResult {
      if (isa<sw::DispatchOp>(op) || (!isa<DestinationStyleOpInterface>(op) && !isComputation(op)))
        return success();
      return op->emitOpError("must be in a kernel after flow");
    });
    if (walk.wasInterrupted())
      return failure();
  }
  return success();
}

namespace {
struct VerifyFlow : impl::VerifyFlowPassBase<VerifyFlow> {
  void runOnOperation() override {
    if (failed(verifyVariant(getOperation())))
      signalPassFailure();
  }
};
} // namespace
} // namespace stepwell
