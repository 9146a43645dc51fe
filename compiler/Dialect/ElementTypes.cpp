#include "compiler/Dialect/ElementTypes.h"

#include "compiler/Dialect/ElementBytes.h"
#include "runtime/ElementType.h"

#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/TypeUtilities.h"

namespace stepwell {

static sw_element_type getIntegerType(IntegerType type) {
  if (type.isSignlessInteger(1))
    return SW_TYPE_I1;
  unsigned width = type.getWidth();
  if (width == 0 || width > 64)
    return SW_TYPE_NONE;
  auto bySign = [&](sw_element_type signless, sw_element_type isSigned, sw_element_type isUnsigned,
                    unsigned offset) {
    sw_element_type first = type.isSignless() ? signless : type.isSigned() ? isSigned : isUnsigned;
    return static_cast<sw_element_type>(first + offset);
  };
  if (width < 8 || !llvm::isPowerOf2_32(width))
    return bySign(SW_TYPE_IN, SW_TYPE_SIN, SW_TYPE_UIN, width);
  return bySign(SW_TYPE_I8, SW_TYPE_SI8, SW_TYPE_UI8, llvm::Log2_32(width / 8));
}

sw_element_type getRuntimeType(Type type) {
  if (auto integer = dyn_cast<IntegerType>(type))
    return getIntegerType(integer);
  if (auto complex = dyn_cast<ComplexType>(type)) {
    Type part = complex.getElementType();
    return part.isF32() ? SW_TYPE_COMPLEX_F32 : part.isF64() ? SW_TYPE_COMPLEX_F64 : SW_TYPE_NONE;
  }
  if (!isa<FloatType, IndexType>(type))
    return SW_TYPE_NONE;
  StringRef name = type.getAbstractType().getName().rsplit('.').second;
  for (const ElementTypeInfo &info : ArrayRef(kElementTypes).drop_front(SW_TYPE_INDEX - 1))
    if (name == info.name)
      return info.type;
  return SW_TYPE_NONE;
}

static int64_t getValueBits(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    return 2 * getValueBits(complex.getElementType());
  return type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
}

Type dropSign(Type element) {
  auto integer = dyn_cast<IntegerType>(element);
  return integer ? IntegerType::get(element.getContext(), integer.getWidth()) : element;
}

int64_t getStoredBits(Type type) {
  const ElementTypeInfo *info = findElementType(getRuntimeType(type));
  return info ? static_cast<int64_t>(info->storedBits) : getValueBits(type);
}

Index getArrayBytes(Type element, ArrayRef<Index> sizes) {
  int64_t bits = getStoredBits(element);
  return bits < 8 ? ceilDiv(product(sizes), 8 / bits) : product(sizes) * (bits / 8);
}

std::optional<int64_t> getStaticBytes(ShapedType type) {
  int64_t bytes = getElementBytes(type.getElementType());
  if (sw::PackedAttr packing = getPacking(type))
    bytes *= packing.getStorageSize();
  else if (llvm::is_contained(type.getShape(), 0))
    return 0;
  else
    for (int64_t size : type.getShape())
      if (llvm::MulOverflow(bytes, size, bytes))
        return std::nullopt;
  int64_t bits = getStoredBits(type.getElementType());
  return bits < 8 ? llvm::divideCeilSigned(bytes, 8 / bits) : bytes;
}

/// The bits from one element to the next in a resource of so many bytes. Zero if none fits.
static int64_t findStride(ShapedType type, int64_t bytes) {
  Type element = type.getElementType();
  int64_t count = type.getNumElements();
  int64_t fewestBytes = llvm::divideCeilSigned(getValueBits(element), 8);
  if (bytes == getStaticBytes(RankedTensorType::get(type.getShape(), element)))
    return getStoredBits(element);
  if (bytes == count * fewestBytes)
    return 8 * fewestBytes;
  return element.isInteger(1) && bytes == llvm::divideCeilSigned(count, 8) ? 1 : 0;
}

bool hasResourceSize(ShapedType type, int64_t bytes) { return findStride(type, bytes) != 0; }

static StoredElements findElements(ElementsAttr value) {
  int64_t bits = getValueBits(value.getElementType());
  if (auto dense = dyn_cast<DenseElementsAttr>(value)) {
    // MLIR keeps an i1 in a bit, and anything else in whole bytes.
    int64_t stride = bits == 1 ? 1 : llvm::divideCeilSigned(bits, 8) * 8;
    return {dense.getRawData().data(), bits, dense.isSplat() ? 0 : stride};
  }
  ArrayRef<char> blob = cast<DenseResourceElementsAttr>(value).getData();
  return {blob.data(), bits, findStride(value.getShapedType(), std::ssize(blob))};
}

std::optional<ArrayRef<char>> getElementsInPlace(ElementsAttr value) {
  StoredElements elements = findElements(value);
  int64_t bits = getStoredBits(value.getElementType());
  // Whatever fills out an element or the last byte may not be zero.
  if (elements.stride != bits || elements.bits != bits || value.getNumElements() * bits % 8 != 0)
    return std::nullopt;
  return ArrayRef(elements.bytes, value.getNumElements() * bits / 8);
}

void writeElements(ElementsAttr value, char *target) {
  copyElements(findElements(value), value.getNumElements(), getStoredBits(value.getElementType()),
               target);
}

FunctionType takeDeclaredType(FunctionOpInterface function) {
  auto declared = dyn_cast_if_present<TypeAttr>(function->removeAttr(kDeclaredTypeAttr));
  return cast<FunctionType>(declared ? declared.getValue() : function.getFunctionType());
}

Type getDeclaredElementType(sw::ExpectOp expect) {
  auto declared = expect->getAttrOfType<TypeAttr>(kDeclaredTypeAttr);
  return declared ? declared.getValue() : getElementTypeOrSelf(expect.getActual());
}

} // namespace stepwell
