// Once IREE has chosen a dispatch's schedule, its bindings are buffers while its ops are still on
// tensors. This makes them bound tensors again:
//   iree_codegen.load_from_buffer (memref.subview (subspan : memref<8xf32>)[2][4][1])
//   ->  flow.dispatch.tensor.load (subspan : readonly:tensor<8xf32>), offsets = [2], sizes = [4]

#include "compiler/Input/Iree/IreeOps.h"
#include "compiler/Input/Iree/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace stepwell {
#define GEN_PASS_DEF_CONVERTBUFFERACCESSESPASS
#include "compiler/Input/Iree/Passes.h.inc"

using namespace iree;

/// Looks through what only says more about the same buffer.
static Value skipCasts(Value buffer) {
  while (Operation *op = buffer.getDefiningOp()) {
    if (!isa<memref::AssumeAlignmentOp, memref::MemorySpaceCastOp>(op) &&
        op->getName().getStringRef() != "amdgpu.fat_raw_buffer_cast")
      break;
    buffer = op->getOperand(0);
  }
  return buffer;
}

/// The strides that a subspan leaves open are those of a dense array.
static bool isDense(MemRefType type) {
  SmallVector<int64_t> strides;
  SmallVector<int64_t> dense;
  int64_t offset = 0;
  return succeeded(type.getStridesAndOffset(strides, offset)) &&
         succeeded(MemRefType::get(type.getShape(), type.getElementType())
                       .getStridesAndOffset(dense, offset)) &&
         std::ranges::equal(strides, dense, [](int64_t given, int64_t wanted) {
           return given == wanted || ShapedType::isDynamic(given);
         });
}

static LogicalResult convertAccess(Operation *access) {
  Value buffer = skipCasts(access->getOperands().back());
  auto part = buffer.getDefiningOp<memref::SubViewOp>();
  auto subspan = (part ? skipCasts(part.getSource()) : buffer).getDefiningOp<SubspanOp>();
  auto type = subspan ? dyn_cast<MemRefType>(subspan.getType()) : nullptr;
  if (!type || !isDense(type))
    return access->emitError("this buffer must be a dense subspan, or a subview of one");

  bool isLoad = isa<LoadBufferOp>(access);
  auto view = cast<SubspanOp>(OpBuilder(subspan).clone(*subspan));
  view.getResult().setType(
      BoundTensorType::get(access->getContext(), isLoad, !isLoad,
                           RankedTensorType::get(type.getShape(), type.getElementType())));
  ImplicitLocOpBuilder b(access->getLoc(), access);
  auto emit = [&](const auto &...slice) {
    if (isLoad)
      access->replaceAllUsesWith(LoadOp::create(b, access->getResultTypes(), view, slice...));
    else
      StoreOp::create(b, access->getOperand(0), view, slice...);
  };
  if (part)
    emit(part.getOffsets(), part.getSizes(), part.getStrides(), part.getStaticOffsets(),
         part.getStaticSizes(), part.getStaticStrides());
  else
    emit(ValueRange(), subspan.getSizes(), ValueRange(), SmallVector<int64_t>(type.getRank(), 0),
         type.getShape(), SmallVector<int64_t>(type.getRank(), 1));

  for (Operation *op = access; op && op->use_empty();) {
    Operation *source = op == subspan  ? nullptr
                        : op == access ? op->getOperands().back().getDefiningOp()
                                       : op->getOperand(0).getDefiningOp();
    std::exchange(op, source)->erase();
  }
  return success();
}

namespace {
struct ConvertBufferAccesses : impl::ConvertBufferAccessesPassBase<ConvertBufferAccesses> {
  void runOnOperation() override {
    WalkResult walk = getOperation().walk([](Operation *op) -> WalkResult {
      return isa<LoadBufferOp, StoreBufferOp>(op) ? convertAccess(op) : success();
    });
    if (walk.wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
} // namespace stepwell
