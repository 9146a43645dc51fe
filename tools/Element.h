// Single elements of each type: as bits, as numbers and as text.

#ifndef STEPWELL_TOOLS_ELEMENT_H
#define STEPWELL_TOOLS_ELEMENT_H

#include "stepwell/runtime.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stepwell::tools {

enum class ElementKind { Boolean, Signless, Signed, Unsigned, Float };

ElementKind kindOf(sw_element_type type);
std::vector<sw_element_type> allElementTypes();
std::optional<sw_element_type> findElementType(std::string_view name);

/// Whether one may stand for the other: they are equal, or integers of one width and one of them is
/// signless.
bool areCompatible(sw_element_type a, sw_element_type b);

/// Elements travel as their bits, in the low end of a word.
uint64_t loadElement(const char *data, size_t index, size_t elementBytes);
void storeElement(char *data, size_t index, size_t elementBytes, uint64_t bits);

double decodeFloat(sw_element_type type, uint64_t bits);
/// Rounds to the nearest, ties to even.
uint64_t encodeFloat(sw_element_type type, double number);

/// Throws if `text` is not a number of this type, or is out of its range.
uint64_t parseElement(sw_element_type type, std::string_view text);

/// `floatFormat` is printf's, for one double.
std::string formatElement(sw_element_type type, uint64_t bits, const char *floatFormat);

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_ELEMENT_H
