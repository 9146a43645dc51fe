#include "compiler/Codegen/CPU/Layout.h"

#include "compiler/Codegen/Common/Memory.h"

namespace stepwell {

Address viewAll(Evaluator &evaluator, Value tensor) {
  Value buffer = getBuffer(lookThroughReshapes(tensor));
  sw::PackedAttr packing = getPacking(buffer.getType());
  Index count = packing ? packing.getStorageSize() : product(evaluator.getSizes(tensor));
  return viewFlat(evaluator.b, buffer, count);
}

/// The stride of each dimension of a buffer. Of a packed one: of the dimensions outside its
/// matrices, and of the wide and deep ones as far as they have one.
static SmallVector<Index> getStrides(Type type, ArrayRef<Index> sizes) {
  SmallVector<Index> strides(sizes.size());
  auto assign = [&](ArrayRef<int64_t> dimensions, Index stride) {
    for (int64_t dimension : llvm::reverse(dimensions)) {
      strides[dimension] = stride;
      stride = stride * sizes[dimension];
    }
  };
  if (sw::PackedAttr packing = getPacking(type)) {
    assign(packing.getOuter(), packing.getMatrixSize());
    assign(packing.getWide(), packing.getPanelSize() / packing.getTile());
    assign(packing.getDepth(), packing.getTile());
  } else {
    assign(llvm::to_vector(llvm::seq<int64_t>(sizes.size())), 1);
  }
  return strides;
}

Layout::Layout(Evaluator &evaluator, const Source &source, size_t loops) : strides(loops) {
  SmallVector<Index> sizes(evaluator.getSizes(source.tensor));
  for (auto [size, dimension] : llvm::zip_equal(sizes, source.dimensions))
    if (ShapedType::isStatic(dimension.size))
      size = dimension.size;
  tensor::ExtractSliceOp slice = source.slice;
  for (auto [i, dimension, stride] :
       llvm::enumerate(source.dimensions, getStrides(source.tensor.getType(), sizes))) {
    start = start + stride * dimension.start;
    if (slice && slice.getSource() == source.tensor)
      start = start + stride * Index(evaluator.b, slice.getMixedOffsets()[i]);
    for (auto [loop, step] : dimension.terms)
      strides[loop] = stride * step;
  }
}

Index Layout::getOffset(ArrayRef<Coordinate> loops) const {
  Index offset = start;
  for (auto [coordinate, stride] : llvm::zip_equal(loops, strides))
    if (!stride.is(0))
      offset = offset + coordinate.getFirst() * stride;
  return offset;
}

} // namespace stepwell
