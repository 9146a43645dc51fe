#include "simulator/Interpreter/Constants.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/DialectResourceBlobManager.h"

namespace stepwell::sim {

/// MLIR keeps a dense i1 in a bit, and any other number in the fewest whole bytes.
static Array readStored(StringRef bytes, const Element &element, ArrayRef<int64_t> sizes) {
  int64_t count = countElements(sizes) * element.cells;
  if (std::ssize(bytes) == element.bytesFor(countElements(sizes)))
    return Array::over(Buffer::borrow(bytes), 0, element, sizes);
  int64_t partBytes = (element.bits + 7) / 8;
  bool areBits = element.bits == 1 && std::ssize(bytes) != count;
  if (std::ssize(bytes) != (areBits ? (count + 7) / 8 : count * partBytes))
    unsupported("a constant of " + formatShape(sizes) + " of " + formatType(element.type) +
                " cannot be read from " + Twine(bytes.size()) + " bytes");
  Element part = element;
  part.cells = 1;
  Array parts = Array::allocate(part, count, Buffer::Contents::Zeros);
  for (int64_t i = 0; i < count; ++i) {
    Cell cell;
    if (areBits)
      cell.bits = bytes[i / 8] >> i % 8;
    else
      std::memcpy(&cell.bits, bytes.data() + i * partBytes, partBytes);
    parts.write(i, 1, 1, &cell);
  }
  return parts.view(element, 0, sizes);
}

static Array readDense(DenseElementsAttr dense) {
  Element element = Element::in(dense.getType());
  ArrayRef<int64_t> sizes = dense.getType().getShape();
  StringRef bytes(dense.getRawData().data(), dense.getRawData().size());
  if (dense.empty())
    return Array::allocate(element, sizes);
  if (!dense.isSplat())
    return readStored(bytes, element, sizes);
  return Array::splat(element, sizes, readStored(bytes, element, {}).readAll().data());
}

static Array readSparse(SparseElementsAttr sparse) {
  Array values = readDense(sparse.getValues());
  Array result =
      Array::allocate(values.element, sparse.getType().getShape(), Buffer::Contents::Zeros);
  std::vector<Cell> cells = values.readAll();
  auto indices = llvm::to_vector(sparse.getIndices().getValues<int64_t>());
  // The first of equal indices wins.
  for (size_t i = values.count(); i-- > 0;)
    result.store(ArrayRef(indices).slice(i * result.rank(), result.rank()),
                 &cells[i * values.element.cells]);
  return result;
}

std::optional<Array> readConstant(Attribute value) {
  if (auto dense = dyn_cast<DenseIntOrFPElementsAttr>(value))
    return readDense(dense);
  if (auto sparse = dyn_cast<SparseElementsAttr>(value))
    return readSparse(sparse);
  auto resource = dyn_cast<DenseResourceElementsAttr>(value);
  if (!resource || !resource.getRawHandle().getBlob())
    return std::nullopt;
  return readStored({resource.getData().data(), resource.getData().size()},
                    Element::in(resource.getType()), resource.getType().getShape());
}

} // namespace stepwell::sim
