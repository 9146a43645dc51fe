// Compares values element by element, and describes the first difference.

#include "tools/Comparison.h"

#include "tools/Element.h"
#include "tools/Error.h"

#include <cmath>

namespace stepwell::tools {
namespace {

bool isClose(double actual, double expected, double absolute, double relative) {
  if (actual == expected || (std::isnan(actual) && std::isnan(expected)))
    return true;
  // An infinite expectation would make the bound infinite, and everything match.
  return std::isfinite(actual) && std::isfinite(expected) &&
         std::fabs(actual - expected) <= absolute + relative * std::fabs(expected);
}

/// Such as "[1, 2]".
std::string coordinatesOf(size_t index, const std::vector<int64_t> &shape) {
  std::vector<std::string> coordinates(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    coordinates[axis] = std::to_string(index % shape[axis]);
  return "[" + join(coordinates) + "]";
}

std::string describeElement(const Value &value, size_t index) {
  // Six digits could show two different numbers as the same.
  return value.format(index, value.type.info().part().type == SW_TYPE_F64 ? "%.17G" : "%.9G");
}

} // namespace

double Tolerance::absolute(sw_element_type type) const {
  return type == SW_TYPE_F16    ? f16
         : type == SW_TYPE_BF16 ? bf16
         : type == SW_TYPE_F32  ? f32
         : type == SW_TYPE_F64  ? f64
                                : 0;
}

std::optional<std::string> findMismatch(const Value &actual, const Value &expected,
                                        const Tolerance &tolerance) {
  const Type &type = actual.type;
  if (!type.accepts(expected.type))
    return "the result is " + type.mlirSpelling() + ", but " + expected.type.mlirSpelling() +
           " was expected";

  const ElementTypeInfo &part = type.info().part();
  bool asNumbers = part.kind == NumberKind::Float && !tolerance.exact;
  double absolute = type.isScalar ? 0 : tolerance.absolute(part.type);
  double relative = type.isScalar ? 0 : tolerance.relative;
  auto matches = [&](size_t number) {
    uint64_t a = part.load(actual.data(), number);
    uint64_t e = part.load(expected.data(), number);
    return a == e ||
           (asNumbers && isClose(part.decodeFloat(a), part.decodeFloat(e), absolute, relative));
  };
  size_t count = type.elementCount();
  bool isComplex = type.info().partCount() == 2;
  size_t differing = 0;
  size_t first = 0;
  for (size_t i = 0; i < count; ++i)
    if (!(isComplex ? matches(2 * i) && matches(2 * i + 1) : matches(i)) && differing++ == 0)
      first = i;
  if (differing == 0)
    return std::nullopt;

  std::string values = " (" + describeElement(actual, first) + ") does not match the expected (" +
                       describeElement(expected, first) + ")";
  if (type.shape.empty())
    return "the value" + values;
  return "element at index " + std::to_string(first) + values + "; " + std::to_string(differing) +
         " of " + std::to_string(count) + " differ, the first at " +
         coordinatesOf(first, type.shape);
}

} // namespace stepwell::tools
