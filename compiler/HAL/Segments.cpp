#include "compiler/HAL/Segments.h"

#include "compiler/Constants/PackBytes.h"
#include "compiler/Dialect/ElementTypes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/DialectResourceBlobManager.h"

namespace stepwell {

static int64_t getBytes(sw::DataOp data) {
  ShapedType type = data.getValue().getShapedType();
  return *getStaticBytes(
      RankedTensorType::get(type.getShape(), type.getElementType(), data.getLayoutAttr()));
}

/// The offset of each position of these dimensions, in row-major order.
static std::vector<int64_t> listOffsets(ArrayRef<int64_t> dimensions, ArrayRef<int64_t> shape,
                                        ArrayRef<int64_t> strides) {
  std::vector<int64_t> offsets = {0};
  for (int64_t dimension : dimensions) {
    std::vector<int64_t> longer;
    for (int64_t offset : offsets)
      for (int64_t i = 0; i < shape[dimension]; ++i)
        longer.push_back(offset + i * strides[dimension]);
    offsets = std::move(longer);
  }
  return offsets;
}

static void write(sw::DataOp data, char *target) {
  ElementsAttr value = data.getValue();
  auto dense = dyn_cast<DenseElementsAttr>(value);
  // MLIR keeps an i1 in a bit.
  if (dense && dense.getElementType().isInteger(1)) {
    llvm::copy(dense.getValues<bool>(), target);
    return;
  }

  ArrayRef<char> source =
      dense ? dense.getRawData() : cast<DenseResourceElementsAttr>(value).getData();
  if (value.getElementType().isInteger(1)) {
    llvm::transform(source, target, [](char byte) { return byte != 0; });
    return;
  }
  bool isSplat = dense && dense.isSplat();
  sw::PackedAttr packing = data.getLayoutAttr();
  if (!packing) {
    repeatBytes({source.data(), source.size()}, {target, static_cast<size_t>(getBytes(data))});
    return;
  }
  ArrayRef<int64_t> shape = packing.getShape();
  SmallVector<int64_t> strides =
      isSplat ? SmallVector<int64_t>(shape.size()) : computeStrides(shape);
  std::vector<int64_t> outer = listOffsets(packing.getOuter(), shape, strides);
  std::vector<int64_t> wide = listOffsets(packing.getWide(), shape, strides);
  std::vector<int64_t> depth = listOffsets(packing.getDepth(), shape, strides);
  packBytes({source.data(), getElementBytes(value.getElementType()), outer, wide, depth},
            packing.getTile(), packing.getGroup(), target);
}

std::string buildSegment(ModuleOp variant, bool isGlobal) {
  auto pieces = llvm::filter_to_vector(
      variant.getOps<sw::DataOp>(), [&](sw::DataOp data) { return data.getGlobal() == isGlobal; });
  size_t size = 0;
  for (sw::DataOp data : pieces)
    size = std::max<size_t>(size, data.getOffset() + getBytes(data));
  std::string bytes(size, '\0');
  for (sw::DataOp data : pieces)
    write(data, bytes.data() + data.getOffset());
  return bytes;
}

} // namespace stepwell
