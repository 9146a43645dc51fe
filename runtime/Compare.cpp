// Decodes, compares and prints the elements of tensors.

#include "runtime/Compare.h"

#include "runtime/ElementType.h"
#include "runtime/Text.h"

#include <charconv>
#include <cmath>
#include <numeric>

namespace stepwell {
namespace {

/// A real number: an element, or one part of a complex one.
class Element {
public:
  Element(const ElementTypeInfo &type, std::span<const std::byte> tensor, size_t index)
      : type(type), bits(type.load(tensor.data(), index)) {}

  /// On both architectures, a long double holds every 64-bit integer and every double exactly.
  long double value() const {
    if (type.kind == NumberKind::Float)
      return type.decodeFloat(bits);
    if (type.kind == NumberKind::Unsigned || type.kind == NumberKind::Boolean)
      return bits;
    return type.signExtend(bits);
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
  uint64_t bits;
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
  size_t count = std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies<>());
  size_t parts = type.partCount();
  size_t first = 0;
  size_t differing = 0;
  for (size_t index = 0; index < count * parts; ++index) {
    if (Element(type.part(), actual, index)
            .matches(Element(type.part(), expected, index), expectation))
      continue;
    first = differing++ == 0 ? index : first;
    // An element counts once.
    index |= parts - 1;
  }
  if (differing == 0)
    return "";

  Element found(type.part(), actual, first);
  Element wanted(type.part(), expected, first);
  const char *part = parts == 1 ? "" : first % 2 ? "the imaginary part of " : "the real part of ";
  // Two NaNs can differ in their bits alone.
  bool lookAlike = found.spell() == wanted.spell();
  return part + spellPosition(first / parts, shape) + " of " + spellTensor(type.type, shape) +
         " is " + found.spell() + (lookAlike ? found.spellBits() : "") + ", but expected " +
         wanted.spell() + (lookAlike ? wanted.spellBits() : "") + " (" + std::to_string(differing) +
         " of " + counted(count, "element") + (differing == 1 ? " differs)" : " differ)");
}

} // namespace stepwell
