// Sizes, spellings and compatibility of types.

#include "tools/Value.h"

#include "tools/Error.h"

#include <algorithm>

namespace stepwell::tools {

Type Type::of(const sw_value_info &info) {
  return {info.element_type, {info.shape, info.shape + info.rank}, info.is_scalar};
}

size_t Type::elementCount() const {
  // Zeros are left out of the product, so that no stride of an empty tensor overflows either.
  auto bytes = static_cast<int64_t>(info().bytes);
  for (int64_t size : shape)
    if (size != 0 && __builtin_mul_overflow(bytes, size, &bytes))
      throw Error("the size of " + mlirSpelling() + " overflows 64 bits");
  return std::ranges::count(shape, 0) > 0 ? 0 : bytes / info().bytes;
}

bool Type::accepts(const Type &given) const {
  return areCompatible(element, given.element) &&
         std::ranges::equal(shape, given.shape, [](int64_t wanted, int64_t size) {
           return wanted == SW_DYNAMIC || wanted == size;
         });
}

static std::string spellSizes(const std::vector<int64_t> &shape) {
  std::string text;
  for (int64_t size : shape)
    text += (size == SW_DYNAMIC ? "?" : std::to_string(size)) + "x";
  return text;
}

std::string Type::shortSpelling() const { return spellSizes(shape) + shortNameOf(element); }

std::string Type::mlirSpelling() const {
  return isScalar ? info().name : "tensor<" + spellSizes(shape) + info().name + ">";
}

Value Value::allocate(Type type, const Allocator &allocator) {
  size_t bytes = type.byteSize();
  auto storage = withContext(type.mlirSpelling(), [&] { return allocator(bytes); });
  type.info().clearPadding(storage.get(), type.elementCount());
  return {std::move(type), std::move(storage)};
}

std::string Value::format(size_t element, const char *floatFormat) const {
  auto number = [&](size_t index) {
    return formatElement(type.info().part().type, load(index), floatFormat);
  };
  return type.info().partCount() == 1 ? number(element)
                                      : number(2 * element) + "," + number(2 * element + 1);
}

} // namespace stepwell::tools
