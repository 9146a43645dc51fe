#include "simulator/Ops/MemRefLayout.h"

#include "compiler/Dialect/Sw.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVAttributes.h"

namespace stepwell::sim {

int64_t getReach(int64_t offset, ArrayRef<int64_t> sizes, ArrayRef<int64_t> strides) {
  if (countElements(sizes) == 0)
    return 0;
  constexpr int64_t kFarthest = int64_t{1} << 48;
  __int128 lowest = offset, highest = offset;
  for (auto [size, stride] : llvm::zip(sizes, strides)) {
    (stride < 0 ? lowest : highest) += __int128{size - 1} * stride;
    if (lowest < -kFarthest || highest > kFarthest)
      break;
  }
  if (lowest < -kFarthest || highest > kFarthest)
    illegal(formatShape(sizes) + " elements with the strides " + formatIndices(strides) +
            " and the offset " + Twine(offset) + " are out of bounds for any buffer");
  return static_cast<int64_t>(highest) + 1;
}

void copyPacked(const Array &from, const Array &to, int64_t count) {
  copy(from.view(from.element, 0, count), to.view(to.element, 0, count));
}

MemRefLayout::MemRefLayout(Type memrefType)
    : type(dyn_cast<BaseMemRefType>(memrefType)), element(Element::in(memrefType)) {
  if (!type)
    unsupported("a buffer of type " + formatType(memrefType));
  auto ranked = dyn_cast<MemRefType>(memrefType);
  if (!ranked)
    return;
  if (sw::PackedAttr packing = getPacking(ranked))
    packedCount = packing.getStorageSize();
  else
    isStrided = succeeded(ranked.getStridesAndOffset(strides, offset));
}

Array MemRefLayout::allocate(ArrayRef<int64_t> sizes) const {
  if (!packedCount && (!isStrided || cast<MemRefType>(type).getLayout().isIdentity()))
    return Array::allocate(element, sizes);
  Sizes actual = getDenseStrides(sizes);
  int64_t first = 0;
  if (isStrided) {
    // Each dynamic stride steps over all that the static ones, and those inside it, reach.
    for (auto [stride, declared] : llvm::zip(actual, strides))
      stride = ShapedType::isDynamic(declared) ? 0 : declared;
    for (int64_t dimension : llvm::reverse(llvm::seq(std::ssize(sizes))))
      if (ShapedType::isDynamic(strides[dimension]))
        actual[dimension] = getReach(0, sizes, actual);
    first = ShapedType::isDynamic(offset) ? 0 : offset;
  }
  Array array = Array::allocate(element, packedCount.value_or(getReach(first, sizes, actual)));
  array.offset = first;
  array.sizes.assign(sizes.begin(), sizes.end());
  array.strides = std::move(actual);
  return array;
}

Array MemRefLayout::clone(const Array &array) const {
  Array result = allocate(array.sizes);
  if (packedCount)
    copyPacked(array, result, *packedCount);
  else
    copy(array, result);
  return result;
}

bool MemRefLayout::describes(const Array &array) const {
  if (!isStrided || array.count() == 0)
    return true;
  for (auto [size, stride, declared] : llvm::zip(array.sizes, array.strides, strides))
    if (size > 1 && ShapedType::isStatic(declared) && stride != declared)
      return false;
  return ShapedType::isDynamic(offset) || offset == array.offset;
}

bool isInWorkgroupMemory(BaseMemRefType type) {
  Attribute space = type.getMemorySpace();
  if (auto named = dyn_cast_if_present<gpu::AddressSpaceAttr>(space))
    return named.getValue() == gpu::AddressSpace::Workgroup;
  if (auto storage = dyn_cast_if_present<spirv::StorageClassAttr>(space))
    return storage.getValue() == spirv::StorageClass::Workgroup;
  // LLVM's number for it, on both makers' GPUs.
  auto number = dyn_cast_if_present<IntegerAttr>(space);
  return number && number.getValue() == 3;
}

void deallocate(const Array &array, Operation *op) {
  Operation *maker = array.buffer->madeBy;
  if (isa_and_present<memref::AllocaOp, memref::GlobalOp>(maker))
    illegal("frees a buffer that '" + maker->getName().getStringRef() + "' made");
  if (array.buffer->isReadOnly)
    illegal("frees a constant");
  if (!isa_and_present<memref::AllocOp>(maker) ||
      !isInWorkgroupMemory(cast<memref::AllocOp>(maker).getType()))
    array.buffer->free(op);
}

} // namespace stepwell::sim
