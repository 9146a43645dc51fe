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
#include <cstring>
#include <limits>

namespace stepwell::tools {
namespace {

static_assert(std::endian::native == std::endian::little);

/// The layout of a float of 16 bits, which C++20 has no type for.
struct HalfFormat {
  static constexpr uint64_t kSign = 0x8000;
  int fractionBits;

  explicit HalfFormat(sw_element_type type) : fractionBits(type == SW_TYPE_F16 ? 10 : 7) {}
  uint64_t hiddenBit() const { return uint64_t{1} << fractionBits; }
  uint64_t infinity() const { return kSign - hiddenBit(); }
  /// The exponent of the smallest normal number.
  int leastExponent() const { return 2 - (1 << (14 - fractionBits)); }

  double decodeMagnitude(uint64_t bits) const {
    if (bits >= infinity())
      return bits == infinity() ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
    // Subnormal numbers share the first binade's step, and lack only its hidden bit.
    int binade = std::max(static_cast<int>(bits >> fractionBits) - 1, 0);
    return std::ldexp(static_cast<double>(bits - binade * hiddenBit()),
                      leastExponent() + binade - fractionBits);
  }

  uint64_t encodeMagnitude(double number) const {
    if (!std::isfinite(number))
      return std::isnan(number) ? infinity() | hiddenBit() / 2 : infinity();
    int exponent = number == 0 ? leastExponent() : std::max(std::ilogb(number), leastExponent());
    auto steps = static_cast<uint64_t>(std::nearbyint(std::ldexp(number, fractionBits - exponent)));
    // A fraction that rounds up carries into the exponent, as far as infinity.
    return std::min((exponent - leastExponent()) * hiddenBit() + steps, infinity());
  }
};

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
  if (std::isinf(decodeFloat(type, bits)) && !meansInfinity)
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

  ElementKind kind = kindOf(type);
  uint64_t mask = ~uint64_t{0} >> (64 - 8 * sw_element_type_size(type));
  uint64_t mostPositive = kind == ElementKind::Signed ? mask / 2 : mask;
  uint64_t mostNegative = kind == ElementKind::Unsigned ? 0 : mask / 2 + 1;
  if (error != std::errc() || magnitude > (negative ? mostNegative : mostPositive))
    throw outOfRange(type, text,
                     (mostNegative == 0 ? " (" : " (-") + std::to_string(mostNegative) + " to " +
                         std::to_string(mostPositive) + ")");
  return (negative ? 0 - magnitude : magnitude) & mask;
}

} // namespace

ElementKind kindOf(sw_element_type type) {
  std::string_view name = sw_element_type_name(type);
  if (type == SW_TYPE_I1)
    return ElementKind::Boolean;
  if (name.starts_with("si"))
    return ElementKind::Signed;
  if (name.starts_with("ui"))
    return ElementKind::Unsigned;
  return name.starts_with('i') ? ElementKind::Signless : ElementKind::Float;
}

std::vector<sw_element_type> allElementTypes() {
  std::vector<sw_element_type> types;
  for (auto type = SW_TYPE_I1; sw_element_type_name(type);
       type = static_cast<sw_element_type>(type + 1))
    types.push_back(type);
  return types;
}

std::optional<sw_element_type> findElementType(std::string_view name) {
  for (sw_element_type type : allElementTypes())
    if (name == sw_element_type_name(type))
      return type;
  return std::nullopt;
}

bool areCompatible(sw_element_type a, sw_element_type b) {
  auto standsFor = [](sw_element_type signless, sw_element_type other) {
    return kindOf(signless) == ElementKind::Signless && kindOf(other) != ElementKind::Float &&
           kindOf(other) != ElementKind::Boolean &&
           sw_element_type_size(signless) == sw_element_type_size(other);
  };
  return a == b || standsFor(a, b) || standsFor(b, a);
}

uint64_t loadElement(const char *data, size_t index, size_t elementBytes) {
  uint64_t bits = 0;
  std::memcpy(&bits, data + index * elementBytes, elementBytes);
  return bits;
}

void storeElement(char *data, size_t index, size_t elementBytes, uint64_t bits) {
  std::memcpy(data + index * elementBytes, &bits, elementBytes);
}

double decodeFloat(sw_element_type type, uint64_t bits) {
  if (type == SW_TYPE_F64)
    return std::bit_cast<double>(bits);
  if (type == SW_TYPE_F32)
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  double magnitude = HalfFormat(type).decodeMagnitude(bits & ~HalfFormat::kSign);
  return bits & HalfFormat::kSign ? -magnitude : magnitude;
}

uint64_t encodeFloat(sw_element_type type, double number) {
  if (type == SW_TYPE_F64)
    return std::bit_cast<uint64_t>(number);
  if (type == SW_TYPE_F32)
    return std::bit_cast<uint32_t>(static_cast<float>(number));
  return HalfFormat(type).encodeMagnitude(std::fabs(number)) |
         (std::signbit(number) ? HalfFormat::kSign : 0);
}

uint64_t parseElement(sw_element_type type, std::string_view text) {
  switch (kindOf(type)) {
  case ElementKind::Float:
    return parseFloat(type, text);
  case ElementKind::Boolean:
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
  switch (kindOf(type)) {
  case ElementKind::Float: {
    // The sign of a NaN depends on the chip that made it, and means nothing.
    double number = decodeFloat(type, bits);
    std::snprintf(text, sizeof text, floatFormat, std::isnan(number) ? std::fabs(number) : number);
    return text;
  }
  case ElementKind::Boolean:
    std::snprintf(text, sizeof text, "%02X", static_cast<unsigned>(bits));
    return text;
  case ElementKind::Unsigned:
    return std::to_string(bits);
  default:
    size_t unusedBits = 64 - 8 * sw_element_type_size(type);
    return std::to_string(static_cast<int64_t>(bits << unusedBits) >> unusedBits);
  }
}

} // namespace stepwell::tools
