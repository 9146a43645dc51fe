// Sizes, spellings and compatibility of types.

#include "tools/Value.h"

#include "tools/Element.h"
#include "tools/Error.h"

#include <algorithm>

namespace stepwell::tools {

Type Type::of(const sw_value_info &info) {
  return {info.element_type, {info.shape, info.shape + info.rank}, info.is_scalar};
}

size_t Type::byteSize() const {
  // Zeros are left out of the product, so that no stride of an empty tensor overflows either.
  auto bytes = static_cast<int64_t>(elementBytes());
  for (int64_t size : shape)
    if (size != 0 && __builtin_mul_overflow(bytes, size, &bytes))
      throw Error("the size of " + mlirSpelling() + " overflows 64 bits");
  return std::ranges::count(shape, 0) > 0 ? 0 : bytes;
}

bool Type::accepts(const Type &given) const {
  return areCompatible(element, given.element) &&
         std::ranges::equal(shape, given.shape, [](int64_t wanted, int64_t size) {
           return wanted == SW_DYNAMIC || wanted == size;
         });
}

std::string Type::shortSpelling() const {
  std::string text;
  for (int64_t size : shape)
    text += (size == SW_DYNAMIC ? "?" : std::to_string(size)) + "x";
  return text + sw_element_type_name(element);
}

std::string Type::mlirSpelling() const {
  return isScalar ? shortSpelling() : "tensor<" + shortSpelling() + ">";
}

Value Value::allocate(Type type, const Allocator &allocator) {
  size_t bytes = type.byteSize();
  auto storage = withContext(type.mlirSpelling(), [&] { return allocator(bytes); });
  return {std::move(type), std::move(storage)};
}

} // namespace stepwell::tools
