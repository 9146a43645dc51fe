#include "compiler/Input/Iree/Shapes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace stepwell::iree {

/// A negative size stays a value, for its check to report: no type can hold it.
static bool isStatic(Index index) { return index.known().value_or(-1) >= 0; }

Sizes getSizes(Emitter &b, RankedTensorType type, ValueRange dynamic) {
  return llvm::map_to_vector(getMixedValues(type.getShape(), dynamic, b),
                             [&](OpFoldResult size) { return Index(b, size); });
}

SmallVector<OpFoldResult> asOperands(Emitter &b, ArrayRef<Index> indices) {
  return llvm::map_to_vector(indices, [&](Index index) {
    return isStatic(index) ? OpFoldResult(b.getIndexAttr(*index.known())) : index.get(b);
  });
}

RankedTensorType getTensorType(ArrayRef<Index> sizes, Type element) {
  auto toSize = [](Index size) { return isStatic(size) ? *size.known() : ShapedType::kDynamic; };
  return RankedTensorType::get(llvm::map_to_vector(sizes, toSize), element);
}

Value emitZeros(Emitter &b, ArrayRef<Index> sizes, Type element) {
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(element));
  Value empty = tensor::EmptyOp::create(b, asOperands(b, sizes), element);
  return linalg::FillOp::create(b, zero, empty).getResult(0);
}

Value emitSlice(Emitter &b, Value source, ArrayRef<Index> offsets, ArrayRef<Index> sizes) {
  return tensor::ExtractSliceOp::create(b, source, asOperands(b, offsets), asOperands(b, sizes),
                                        asOperands(b, Sizes(sizes.size(), 1)));
}

Value emitUpdate(Emitter &b, Value update, Value target, ArrayRef<Index> offsets) {
  // A size that the type leaves open must be a value, even if it is known.
  SmallVector<OpFoldResult> sizes = tensor::getMixedSizes(b, b.getLoc(), update);
  return tensor::InsertSliceOp::create(b, update, target, asOperands(b, offsets), sizes,
                                       asOperands(b, Sizes(sizes.size(), 1)));
}

Value emitPad(Emitter &b, Value source, ArrayRef<Index> from, ArrayRef<Index> to, Value padding) {
  Sizes added;
  for (auto [before, after] : llvm::zip(from, to))
    added.push_back(after - before);
  Value padded = tensor::PadOp::create(b, Type(), source, asOperands(b, Sizes(to.size(), 0)),
                                       asOperands(b, added), padding);
  return build::castTo(b, padded, getTensorType(to, padding.getType()));
}

Sizes flatten(ArrayRef<Sizes> groups) {
  Sizes sizes;
  for (const Sizes &group : groups)
    llvm::append_range(sizes, group);
  return sizes;
}

SmallVector<ReassociationIndices> getReassociation(ArrayRef<Sizes> groups) {
  int64_t end = 0;
  return llvm::map_to_vector(groups, [&](const Sizes &group) {
    end += std::ssize(group);
    return llvm::to_vector<2>(llvm::seq<int64_t>(end - std::ssize(group), end));
  });
}

Value emitExpand(Emitter &b, Value source, ArrayRef<Sizes> groups) {
  Sizes sizes = flatten(groups);
  SmallVector<ReassociationIndices> reassociation = getReassociation(groups);
  auto sourceType = cast<RankedTensorType>(source.getType());
  RankedTensorType type =
      sourceType.clone(getTensorType(sizes, sourceType.getElementType()).getShape());
  RankedTensorType collapsed = tensor::CollapseShapeOp::inferCollapsedType(type, reassociation);
  source = build::castTo(b, source, sourceType.clone(collapsed.getShape()));
  if (sizes.size() == groups.size())
    return source;
  return tensor::ExpandShapeOp::create(b, type, source, reassociation, asOperands(b, sizes));
}

Value emitReshape(Emitter &b, Value source, ArrayRef<Index> sizes) {
  auto type = cast<RankedTensorType>(source.getType());
  ArrayRef<ReassociationIndices> none;
  SmallVector<ReassociationIndices> all = {llvm::to_vector<2>(llvm::seq(type.getRank()))};
  if (type.getRank() == 0)
    source = tensor::ExpandShapeOp::create(b, type.clone({1}), source, none);
  else if (type.getRank() > 1)
    source = tensor::CollapseShapeOp::create(
        b, type.clone(tensor::CollapseShapeOp::inferCollapsedType(type, all).getShape()), source,
        all);
  if (!sizes.empty())
    return emitExpand(b, source, Sizes(sizes));
  return tensor::CollapseShapeOp::create(b, type.clone(ArrayRef<int64_t>()),
                                         build::castTo(b, source, type.clone({1})), none);
}

} // namespace stepwell::iree
