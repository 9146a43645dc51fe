// Single elements of each type: as bits, as numbers and as text.

#ifndef STEPWELL_TOOLS_ELEMENT_H
#define STEPWELL_TOOLS_ELEMENT_H

#include "runtime/ElementType.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stepwell::tools {

inline const ElementTypeInfo &infoOf(sw_element_type type) { return *findElementType(type); }

/// As values spell it: MLIR's name, but IREE's cf64 and cf128 for complex numbers.
std::string shortNameOf(sw_element_type type);
std::vector<sw_element_type> allElementTypes();
std::optional<sw_element_type> parseElementType(std::string_view name);

inline bool areCompatible(sw_element_type a, sw_element_type b) {
  return infoOf(a).isCompatibleWith(infoOf(b));
}

// The rest are for real numbers, which travel as their bits, in the low end of a word.

inline double decodeFloat(sw_element_type type, uint64_t bits) {
  return infoOf(type).decodeFloat(bits);
}
/// Rounds to the nearest, ties to even, as `arith.truncf` does.
uint64_t encodeFloat(sw_element_type type, double number);

/// Throws if `text` is not a number of this type, or is out of its range.
uint64_t parseElement(sw_element_type type, std::string_view text);

/// `floatFormat` is printf's, for one double.
std::string formatElement(sw_element_type type, uint64_t bits, const char *floatFormat);

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_ELEMENT_H
