// Decodes, compares and prints the elements of tensors.

#include "runtime/Compare.h"

#include "runtime/ElementType.h"
#include "runtime/Text.h"

#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

namespace stepwell {
namespace {

float decodeHalf(uint64_t bits) {
  int exponent = static_cast<int>(bits >> 10 & 0x1f);
  auto fraction = static_cast<float>(bits & 0x3ff);
  float magnitude = std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 0)
    magnitude = std::ldexp(fraction, -24);
  else if (exponent == 0x1f)
    magnitude = fraction == 0 ? INFINITY : NAN;
  return bits & 0x8000 ? -magnitude : magnitude;
}

class Element {
public:
  Element(const ElementTypeInfo &type, std::span<const std::byte> tensor, size_t index)
      : type(type) {
    std::memcpy(&bits, &tensor[index * type.bytes], type.bytes);
  }

  /// On both architectures, a long double holds every 64-bit integer and every double exactly.
  long double value() const {
    switch (type.type) {
    case SW_TYPE_F16:
      return decodeHalf(bits);
    case SW_TYPE_BF16:
      return std::bit_cast<float>(static_cast<uint32_t>(bits << 16));
    case SW_TYPE_F32:
      return std::bit_cast<float>(static_cast<uint32_t>(bits));
    case SW_TYPE_F64:
      return std::bit_cast<double>(bits);
    default:
      if (type.kind == NumberKind::Unsigned)
        return bits;
      size_t unused = 64 - 8 * type.bytes;
      return static_cast<int64_t>(bits << unused) >> unused;
    }
  }

  /// The fewest digits that tell it from its neighbours.
  std::string spell() const {
    char text[64];
    char *end = std::end(text);
    if (type.kind != NumberKind::Float)
      return {text, std::to_chars(text, end, value(), std::chars_format::fixed, 0).ptr};
    if (type.type == SW_TYPE_F64)
      return {text, std::to_chars(text, end, static_cast<double>(value())).ptr};
    return {text, std::to_chars(text, end, static_cast<float>(value())).ptr};
  }

  std::string spellBits() const {
    char text[16];
    return " (0x" + std::string(text, std::to_chars(text, std::end(text), bits, 16).ptr) + ")";
  }

  bool matches(const Element &expected, const abi::Expectation &expectation) const {
    if (bits == expected.bits || expectation.exact)
      return bits == expected.bits;
    long double a = value();
    long double b = expected.value();
    return a == b || (std::isnan(a) && std::isnan(b)) ||
           (std::isfinite(b) &&
            std::abs(a - b) <= expectation.absolute + expectation.relative * std::abs(b));
  }

private:
  const ElementTypeInfo &type;
  uint64_t bits = 0;
};

std::string spellPosition(size_t index, std::span<const int64_t> shape) {
  std::vector<std::string> position(shape.size());
  for (size_t dimension = shape.size(); dimension-- > 0; index /= shape[dimension])
    position[dimension] = std::to_string(index % shape[dimension]);
  return shape.empty() ? "the value" : "element [" + join(position) + "]";
}

} // namespace

std::string describeDifference(const abi::Expectation &expectation, std::span<const int64_t> shape,
                               std::span<const std::byte> actual,
                               std::span<const std::byte> expected) {
  const ElementTypeInfo &type = *findElementType(expectation.elementType);
  size_t count = actual.size() / type.bytes;
  size_t first = 0;
  size_t differing = 0;
  for (size_t index = 0; index < count; ++index)
    if (!Element(type, actual, index).matches(Element(type, expected, index), expectation) &&
        differing++ == 0)
      first = index;
  if (differing == 0)
    return "";

  Element found(type, actual, first);
  Element wanted(type, expected, first);
  // Two NaNs can differ in their bits alone.
  bool lookAlike = found.spell() == wanted.spell();
  return spellPosition(first, shape) + " of " + spellTensor(type.type, shape) + " is " +
         found.spell() + (lookAlike ? found.spellBits() : "") + ", but expected " + wanted.spell() +
         (lookAlike ? wanted.spellBits() : "") + " (" + std::to_string(differing) + " of " +
         counted(count, "element") + (differing == 1 ? " differs)" : " differ)");
}

} // namespace stepwell
