#include "compiler/Dialect/ElementTypes.h"

namespace stepwell {

static sw_element_type getIntegerType(IntegerType type) {
  if (type.isSignlessInteger(1))
    return SW_TYPE_I1;
  unsigned width = type.getWidth();
  if (width < 8 || width > 64 || !llvm::isPowerOf2_32(width))
    return SW_TYPE_NONE;
  sw_element_type narrowest = type.isSignless() ? SW_TYPE_I8
                              : type.isSigned() ? SW_TYPE_SI8
                                                : SW_TYPE_UI8;
  return static_cast<sw_element_type>(narrowest + llvm::Log2_32(width / 8));
}

sw_element_type getRuntimeType(Type type) {
  if (auto integer = dyn_cast<IntegerType>(type))
    return getIntegerType(integer);
  if (type.isIndex())
    return SW_TYPE_INDEX;
  if (type.isF16())
    return SW_TYPE_F16;
  if (type.isBF16())
    return SW_TYPE_BF16;
  if (type.isF32())
    return SW_TYPE_F32;
  return type.isF64() ? SW_TYPE_F64 : SW_TYPE_NONE;
}

int64_t getElementBytes(Type type) {
  return type.isIndex() ? 8 : llvm::divideCeil(type.getIntOrFloatBitWidth(), 8);
}

std::optional<int64_t> getStaticBytes(ShapedType type) {
  int64_t bytes = getElementBytes(type.getElementType());
  if (sw::PackedAttr packing = getPacking(type))
    return bytes * packing.getStorageSize();
  if (llvm::is_contained(type.getShape(), 0))
    return 0;
  for (int64_t size : type.getShape())
    if (llvm::MulOverflow(bytes, size, bytes))
      return std::nullopt;
  return bytes;
}

} // namespace stepwell
