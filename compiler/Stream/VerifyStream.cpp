// The gate at the end of stream. It also stands before IR that a user has edited and resumes from.

#include "compiler/Schedule/Schedule.h"
#include "compiler/Stream/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace stepwell {
#define GEN_PASS_DEF_VERIFYSTREAMPASS
#include "compiler/Stream/Passes.h.inc"

static LogicalResult verifyHostOp(Operation *op) {
  if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>) ||
      llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>))
    return op->emitOpError("still uses tensors after stream");
  auto dispatch = dyn_cast<sw::DispatchOp>(op);
  if (dispatch && llvm::any_of(dispatch.getDestinations(), [&](Value destination) {
        return llvm::count(op->getOperands(), destination) > 1;
      }))
    return op->emitOpError("writes a buffer that is another of its operands");
  return success();
}

static LogicalResult verifyVariant(ModuleOp variant) {
  if (failed(verifyScheduledVariant(variant)))
    return failure();
  for (auto function : variant.getOps<func::FuncOp>())
    if (function.walk([](Operation *op) { return WalkResult(verifyHostOp(op)); }).wasInterrupted())
      return failure();
  return success();
}

namespace {
struct VerifyStream : impl::VerifyStreamPassBase<VerifyStream> {
  void runOnOperation() override {
    if (failed(verifyVariant(getOperation())))
      signalPassFailure();
  }
};
} // namespace
} // namespace stepwell
