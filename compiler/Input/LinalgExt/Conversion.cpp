// Replaces each op of `iree_linalg_ext` by ops that the rest of the compiler knows:
//   iree_linalg_ext.gather ins(%table, %ids)  ->  linalg.generic ins(%ids) { tensor.extract %table
//   }

#include "compiler/Input/LinalgExt/Conversion.h"

#include "compiler/Input/LinalgExt/Passes.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

namespace stepwell {
#define GEN_PASS_DEF_CONVERTLINALGEXTPASS
#include "compiler/Input/LinalgExt/Passes.h.inc"
} // namespace stepwell

namespace stepwell::linalg_ext {

Conversion::Conversion(Operation *op)
    : op(op), b(op->getLoc(), op), inputs(op->getOperands().drop_back(op->getNumResults())),
      outputs(op->getOperands().take_back(op->getNumResults())) {
  if (op->getNumRegions() > 0 && !op->getRegion(0).empty())
    body = &op->getRegion(0).front();
}

LogicalResult Conversion::expectTensors(size_t leastInputs, size_t mostInputs,
                                        size_t destinations) {
  if (inputs.size() < leastInputs || inputs.size() > mostInputs || outputs.size() != destinations)
    return op->emitOpError() << "cannot have " << inputs.size() << " operands in `ins` and "
                             << outputs.size() << " in `outs`";
  for (Value input : inputs)
    if (!isa<RankedTensorType>(input.getType()))
      return op->emitOpError() << "takes ranked tensors, not " << input.getType();
  return success();
}

LogicalResult Conversion::expectRegion(TypeRange arguments, Type result) {
  if (body && TypeRange(body->getArgumentTypes()) == arguments && isa<YieldOp>(body->back()) &&
      TypeRange(body->back().getOperandTypes()) == TypeRange(result))
    return success();
  return op->emitOpError() << "needs a region that takes (" << arguments << ") and yields "
                           << result;
}

LogicalResult Conversion::expectIndices(Value tensor) {
  if (getType(tensor).getElementType().isSignlessIntOrIndex())
    return success();
  return op->emitOpError() << "needs signless integers as indices, not " << tensor.getType();
}

LogicalResult Conversion::expectShape(Value tensor, Value like, std::optional<uint64_t> dimension,
                                      bool lacksIt) {
  uint64_t rank = getType(like).getRank();
  if (dimension && *dimension >= rank)
    return op->emitOpError() << "names dimension " << *dimension << ", which " << like.getType()
                             << " does not have";
  auto refuse = [&] {
    return op->emitOpError() << "has operands whose shapes do not go together: " << like.getType()
                             << " and " << tensor.getType();
  };
  if (std::cmp_not_equal(getType(tensor).getRank() + lacksIt, rank))
    return refuse();
  for (uint64_t i : llvm::seq(rank)) {
    if (i == dimension)
      continue;
    uint64_t own = i - (lacksIt && i > dimension);
    if (failed(
            verifyCompatibleDims({getType(tensor).getDimSize(own), getType(like).getDimSize(i)})))
      return refuse();
    expectSize(tensor, own, sizeOf(b, like, i));
  }
  return success();
}

void Conversion::expectSize(Value tensor, int64_t dimension, Index size) {
  Index actual = sizeOf(b, tensor, dimension);
  emitCheck(b, equal(actual, size),
            llvm::formatv("{0}: sizes disagree: dimension {1} of {2} is {{}, but must be {{}",
                          op->getName().getStringRef(), dimension, tensor.getType()),
            {actual, size});
}

Value Conversion::call(ValueRange arguments) { return build::cloneBody(b, *body, arguments)[0]; }

Values Conversion::map(ValueRange operands, ValueRange destinations, Body compute) {
  int64_t rank = getType(destinations.front()).getRank();
  SmallVector maps(operands.size() + destinations.size(), b.getMultiDimIdentityMap(rank));
  return build::generic(b, operands, destinations, maps, [&](ValueRange elements) {
    return compute(build::position(b, rank), elements);
  });
}

Value Conversion::castIndex(Value value, Type type) {
  return value.getType() == type ? value : arith::IndexCastOp::create(b, type, value);
}

Window::Window(Emitter &b, ArrayRef<Index> start, ArrayRef<Index> extent)
    : b(b), offsets(build::mixed(b, start)), sizes(build::mixed(b, extent)),
      strides(start.size(), b.getIndexAttr(1)) {}

Value Window::extract(Value whole) const {
  return tensor::ExtractSliceOp::create(b, whole, offsets, sizes, strides);
}

Value Window::insert(Value piece, Value whole) const {
  return tensor::InsertSliceOp::create(b, piece, whole, offsets, sizes, strides);
}

static FailureOr<Values> convert(Operation *op) {
  if (op->getNumResults() == 0 || op->getNumResults() > op->getNumOperands() ||
      !llvm::equal(op->getResultTypes(),
                   op->getOperands().take_back(op->getNumResults()).getTypes()))
    return op->emitOpError("must give a tensor of each destination's type");
  Conversion c(op);
  return TypeSwitch<Operation *, FailureOr<Values>>(op)
      .Case([&](AttentionOp) { return convertAttention(c, /*isOnline=*/false); })
      .Case([&](OnlineAttentionOp) { return convertAttention(c, /*isOnline=*/true); })
      .Case([&](GatherOp gather) { return convertGather(c, gather.getDimensionMap()); })
      .Case([&](ScatterOp scatter) { return convertScatter(c, scatter.getDimensionMap()); })
      .Case([&](ScanOp scan) { return convertScan(c, scan.getDimension(), scan.getInclusive()); })
      .Case([&](ArgCompareOp arg) { return convertArgCompare(c, arg.getDimension()); })
      .Case([&](SortOp sort) { return convertSort(c, sort.getDimension()); })
      .Case<TopkOp, TopkV2Op>([&](auto topk) { return convertTopk(c, topk.getDimension()); })
      .Default([&](Operation *) -> LogicalResult { return op->emitOpError("is not supported"); });
}

namespace {
struct ConvertLinalgExt : impl::ConvertLinalgExtPassBase<ConvertLinalgExt> {
  void runOnOperation() override {
    WalkResult walk = getOperation().walk([](Operation *op) -> WalkResult {
      if (!isa_and_present<LinalgExtDialect>(op->getDialect()) || isa<IndexOp, YieldOp>(op))
        return success();
      FailureOr<Values> results = convert(op);
      if (failed(results))
        return failure();
      op->replaceAllUsesWith(*results);
      op->erase();
      return success();
    });
    if (walk.wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
} // namespace stepwell::linalg_ext
