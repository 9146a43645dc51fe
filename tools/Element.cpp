// Conversions of single elements.

#include "tools/Element.h"

#include "tools/Error.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace stepwell::tools {
namespace {

static_assert(std::endian::native == std::endian::little);

/// The code that `number` would have if the exponent had no upper limit.
uint64_t roundMagnitude(const FloatFormat &format, double number) {
  bool hasZero = format.specials != FloatFormat::PowersOfTwo;
  int least = (hasZero ? 1 : 0) - format.bias;
  int exponent = number == 0 ? least : std::max(std::ilogb(number), least);
  auto steps =
      static_cast<uint64_t>(std::nearbyint(std::ldexp(number, format.fractionBits - exponent)));
  // A fraction that rounds up carries into the exponent.
  uint64_t code = (exponent - least) * format.hiddenBit() + steps;
  return hasZero || code == 0 ? code : code - 1;
}

Error notA(sw_element_type type, std::string_view text) {
  return Error(quote(text) + " is not a value of type " + sw_element_type_name(type));
}

Error outOfRange(sw_element_type type, std::string_view text, const std::string &range = "") {
  return Error(quote(text) + " is out of range for " + sw_element_type_name(type) + range);
}

uint64_t parseFloat(sw_element_type type, std::string_view text) {
  std::string terminated(text);
  char *end = nullptr;
  errno = 0;
  // Going through double would round an f32 twice.
  double number = type == SW_TYPE_F32 ? std::strtof(terminated.c_str(), &end)
                                      : std::strtod(terminated.c_str(), &end);
  bool meansInfinity = std::isinf(number) && errno != ERANGE;
  if (text.empty() || end != terminated.data() + terminated.size())
    throw notA(type, text);
  uint64_t bits = encodeFloat(type, number);
  double held = decodeFloat(type, bits);
  const FloatFormat &format = infoOf(type).format;
  if (std::isfinite(number)
          ? !std::isfinite(held) || roundMagnitude(format, std::fabs(number)) > format.largest()
          : !(std::isnan(number) ? std::isnan(held) : meansInfinity && std::isinf(held)))
    throw outOfRange(type, text);
  return bits;
}

uint64_t parseWholeNumber(sw_element_type type, std::string_view text) {
  std::string_view digits = text;
  bool negative = digits.starts_with('-');
  if (negative || digits.starts_with('+'))
    digits.remove_prefix(1);
  bool hex = digits.starts_with("0x") || digits.starts_with("0X");
  if (hex)
    digits.remove_prefix(2);
  uint64_t magnitude = 0;
  auto [end, error] =
      std::from_chars(digits.data(), digits.data() + digits.size(), magnitude, hex ? 16 : 10);
  if (digits.empty() || end != digits.data() + digits.size())
    throw notA(type, text);

  NumberKind kind = infoOf(type).kind;
  uint64_t mask = lowBits(infoOf(type).bits);
  uint64_t mostPositive = kind == NumberKind::Signed ? mask / 2 : mask;
  uint64_t mostNegative = kind == NumberKind::Unsigned ? 0 : mask / 2 + 1;
  if (error != std::errc() || magnitude > (negative ? mostNegative : mostPositive))
    throw outOfRange(type, text,
                     (mostNegative == 0 ? " (" : " (-") + std::to_string(mostNegative) + " to " +
                         std::to_string(mostPositive) + ")");
  return (negative ? 0 - magnitude : magnitude) & mask;
}

} // namespace

std::string shortNameOf(sw_element_type type) {
  const ElementTypeInfo &info = infoOf(type);
  return info.kind == NumberKind::Complex ? "cf" + std::to_string(info.bits) : info.name;
}

std::vector<sw_element_type> allElementTypes() {
  std::vector<sw_element_type> types;
  for (int number = 0; number < SW_TYPE_UIN + 64; ++number)
    if (const ElementTypeInfo *info = findElementType(number))
      types.push_back(info->type);
  return types;
}

std::optional<sw_element_type> parseElementType(std::string_view name) {
  for (sw_element_type type : allElementTypes())
    if (name == infoOf(type).name || name == shortNameOf(type))
      return type;
  return std::nullopt;
}

uint64_t encodeFloat(sw_element_type type, double number) {
  if (type == SW_TYPE_F64)
    return std::bit_cast<uint64_t>(number);
  if (type == SW_TYPE_F32)
    return std::bit_cast<uint32_t>(static_cast<float>(number));
  const FloatFormat &format = infoOf(type).format;
  if (format.specials == FloatFormat::PowersOfTwo && number <= 0)
    return format.nan();
  uint64_t code = std::isnan(number) ? format.nan()
                  : std::isinf(number)
                      ? format.overflow()
                      : std::min(roundMagnitude(format, std::fabs(number)), format.overflow());
  bool hasSign =
      std::signbit(number) && (code != 0 || format.specials != FloatFormat::NegativeZeroIsNan);
  return code | (hasSign ? format.signBit() : 0);
}

uint64_t parseElement(sw_element_type type, std::string_view text) {
  switch (infoOf(type).kind) {
  case NumberKind::Float:
    return parseFloat(type, text);
  case NumberKind::Boolean:
    if (text == "00" || text == "0" || text == "false")
      return 0;
    if (text == "01" || text == "1" || text == "true")
      return 1;
    throw notA(type, text);
  default:
    return parseWholeNumber(type, text);
  }
}

std::string formatElement(sw_element_type type, uint64_t bits, const char *floatFormat) {
  char text[40];
  switch (infoOf(type).kind) {
  case NumberKind::Float: {
    // The sign of a NaN depends on the chip that made it, and means nothing.
    double number = decodeFloat(type, bits);
    std::snprintf(text, sizeof text, floatFormat, std::isnan(number) ? std::fabs(number) : number);
    return text;
  }
  case NumberKind::Boolean:
    std::snprintf(text, sizeof text, "%02X", static_cast<unsigned>(bits));
    return text;
  case NumberKind::Unsigned:
    return std::to_string(bits);
  default:
    return std::to_string(infoOf(type).signExtend(bits));
  }
}

} // namespace stepwell::tools
