#include "simulator/Ops/Packed.h"

namespace stepwell::sim {

namespace {
/// The tensor as [outer][wide][depth], and those sizes with their padding.
struct Matrices {
  explicit Matrices(sw::PackedAttr packing) : tile(packing.getTile()), group(packing.getGroup()) {
    ArrayRef<int64_t> shape = packing.getShape();
    for (int64_t i = 0; i < std::ssize(shape); ++i)
      if (!llvm::is_contained(packing.getWide(), i) && !llvm::is_contained(packing.getDepth(), i))
        order.push_back(i);
    Sizes outer = order;
    llvm::append_range(order, packing.getWide());
    llvm::append_range(order, packing.getDepth());
    for (ArrayRef<int64_t> part : {ArrayRef(outer), packing.getWide(), packing.getDepth()})
      sizes.push_back(
          countElements(llvm::map_to_vector(part, [&](int64_t i) { return shape[i]; })));
    padded = {sizes[0], llvm::divideCeilSigned(sizes[1], tile) * tile,
              llvm::divideCeilSigned(sizes[2], group) * group};
  }

  /// A padded array's elements in packed order.
  Array inPanels(const Array &array) const {
    return array.reshape({padded[0], padded[1] / tile, tile, padded[2] / group, group})
        .transpose({0, 1, 3, 2, 4});
  }

  int64_t tile;
  int64_t group;
  Sizes order;
  Sizes sizes;
  Sizes padded;
};
} // namespace

Array pack(const Array &tensor, sw::PackedAttr packing) {
  Matrices matrices(packing);
  Array padded = Array::allocate(tensor.element, matrices.padded, Buffer::Contents::Zeros);
  copy(tensor.reshape(packing.getShape()).transpose(matrices.order).reshape(matrices.sizes),
       padded.slice({0, 0, 0}, matrices.sizes));
  return matrices.inPanels(padded).clone().view(tensor.element, 0, packing.getShape());
}

Array unpack(const Array &buffer, sw::PackedAttr packing) {
  Matrices matrices(packing);
  Array padded = Array::allocate(buffer.element, matrices.padded);
  Array panels = matrices.inPanels(padded);
  copy(buffer.view(buffer.element, 0, panels.sizes), panels);
  Array tensor = Array::allocate(buffer.element, packing.getShape());
  Array ordered = tensor.transpose(matrices.order);
  copy(padded.slice({0, 0, 0}, matrices.sizes).reshape(ordered.sizes), ordered);
  return tensor;
}

} // namespace stepwell::sim
