#include "compiler/Dialect/Sizes.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {

Index deriveSize(Emitter &b, Value tensor, int64_t dimension) {
  auto type = cast<ShapedType>(tensor.getType());
  if (!type.isDynamicDim(dimension))
    return type.getDimSize(dimension);
  tensor = getFirstDestination(tensor);
  if (!tensor.getDefiningOp())
    return sizeOf(b, tensor, dimension);
  return TypeSwitch<Operation *, Index>(tensor.getDefiningOp())
      .Case([&](bufferization::ToTensorOp op) { return sizeOf(b, op.getBuffer(), dimension); })
      .Case([&](tensor::EmptyOp op) { return Index(b, op.getDynamicSize(dimension)); })
      .Case([&](tensor::CastOp op) { return deriveSize(b, op.getSource(), dimension); })
      .Case([&](tensor::ExpandShapeOp op) { return Index(b, op.getMixedOutputShape()[dimension]); })
      .Case([&](tensor::CollapseShapeOp op) {
        Index size = 1;
        SmallVector<ReassociationIndices, 4> groups = op.getReassociationIndices();
        for (int64_t part : groups[dimension])
          size = size * deriveSize(b, op.getSrc(), part);
        return size;
      })
      .Case([&](tensor::PadOp op) {
        Index size = deriveSize(b, op.getSource(), dimension);
        return size + Index(b, op.getMixedLowPad()[dimension]) +
               Index(b, op.getMixedHighPad()[dimension]);
      })
      .Case([&](tensor::ExtractSliceOp op) {
        auto kept = llvm::to_vector(op.getDroppedDims().flip().set_bits());
        return Index(b, op.getMixedSizes()[kept[dimension]]);
      })
      .Default([&](Operation *) { return sizeOf(b, tensor, dimension); });
}

SmallVector<Index> deriveSizes(Emitter &b, Value tensor) {
  return llvm::map_to_vector(llvm::seq(cast<ShapedType>(tensor.getType()).getRank()),
                             [&](int64_t dimension) { return deriveSize(b, tensor, dimension); });
}

SmallVector<Index> getLoopSizes(linalg::LinalgOp op, function_ref<Index(Value, int64_t)> getSize) {
  SmallVector<Index> sizes;
  for (unsigned loop : llvm::seq(op.getNumLoops())) {
    SmallVector<std::pair<Value, unsigned>> sources;
    op.mapIterationSpaceDimToAllOperandDims(loop, sources);
    // Upstream lists only the operands whose maps are projected permutations.
    if (sources.empty())
      for (OpOperand &operand : op->getOpOperands())
        if (std::optional<unsigned> dimension =
                op.getMatchingIndexingMap(&operand).getResultPosition(
                    getAffineDimExpr(loop, op.getContext())))
          sources.emplace_back(operand.get(), *dimension);
    const auto *source = llvm::find_if(sources, [](std::pair<Value, unsigned> candidate) {
      return !cast<ShapedType>(candidate.first.getType()).isDynamicDim(candidate.second);
    });
    if (source == sources.end())
      source = sources.begin();
    sizes.push_back(getSize(source->first, source->second));
  }
  return sizes;
}

Value createEmptyLike(Emitter &b, Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  Values sizes;
  for (int64_t dimension : llvm::seq(type.getRank()))
    if (type.isDynamicDim(dimension))
      sizes.push_back(deriveSize(b, tensor, dimension).get(b));
  return tensor::EmptyOp::create(b, type, sizes);
}

} // namespace stepwell
