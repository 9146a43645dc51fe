// What each `sw_element_type` is, and how its elements lie in memory. Header-only, so the compiler
// and the tools can share the table.

#ifndef STEPWELL_RUNTIME_ELEMENTTYPE_H
#define STEPWELL_RUNTIME_ELEMENTTYPE_H

#include "stepwell/runtime.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <string_view>

namespace stepwell {

enum class NumberKind { Boolean, Signless, Signed, Unsigned, Float, Complex };

/// The word whose low `count` bits are set, for a count from 1 to 64.
constexpr uint64_t lowBits(size_t count) { return ~uint64_t{0} >> (64 - count); }

/// A sign, an exponent and a fraction, from the top bit down.
struct FloatFormat {
  enum Specials {
    /// The last exponent is for infinity and NaN.
    Ieee,
    /// No infinity. The largest magnitude is NaN.
    LargestIsNan,
    /// No infinity. What would be -0 is NaN.
    NegativeZeroIsNan,
    /// Every code is a number.
    None,
    /// As `LargestIsNan`, but with no sign, no zero and no subnormal number.
    PowersOfTwo,
  };

  int exponentBits = 0;
  int fractionBits = 0;
  int bias = 0;
  Specials specials = Ieee;

  constexpr uint64_t magnitudeMask() const { return lowBits(exponentBits + fractionBits); }
  constexpr uint64_t signBit() const { return specials == PowersOfTwo ? 0 : magnitudeMask() + 1; }
  constexpr uint64_t hiddenBit() const { return uint64_t{1} << fractionBits; }
  /// The code of the largest finite number.
  constexpr uint64_t largest() const {
    bool usesEveryMagnitude = specials == NegativeZeroIsNan || specials == None;
    return magnitudeMask() - (specials == Ieee ? hiddenBit() : usesEveryMagnitude ? 0 : 1);
  }
  /// What a number too large becomes: infinity, or else NaN, or else the largest number.
  constexpr uint64_t overflow() const { return largest() + (specials == None ? 0 : 1); }
  /// What NaN becomes: zero, if there is no NaN.
  constexpr uint64_t nan() const {
    return specials == None ? 0 : overflow() | (specials == Ieee ? hiddenBit() / 2 : 0);
  }

  double decode(uint64_t code) const {
    uint64_t magnitude = code & magnitudeMask();
    if (specials == NegativeZeroIsNan && code == signBit())
      return NAN;
    // Subnormal numbers share the first binade's step, and lack only its hidden bit.
    int binade = static_cast<int>(magnitude >> fractionBits) - 1;
    binade = specials == PowersOfTwo ? binade : std::max(binade, 0);
    double number = std::ldexp(static_cast<double>(magnitude - binade * hiddenBit()),
                               binade + 1 - bias - fractionBits);
    if (magnitude > largest())
      number = specials == Ieee && magnitude == overflow() ? HUGE_VAL : NAN;
    return code & signBit() ? -number : number;
  }
};

struct ElementTypeInfo {
  constexpr ElementTypeInfo() = default;
  constexpr ElementTypeInfo(sw_element_type type, std::string_view spelling, size_t bits,
                            NumberKind kind, FloatFormat format = {})
      : type(type), bits(bits), kind(kind), format(format) {
    std::ranges::copy(spelling, name);
    bytes = std::bit_ceil((bits + 7) / 8);
    storedBits = bits < 8 && 8 % bits == 0 && kind != NumberKind::Boolean ? bits : 8 * bytes;
  }

  constexpr bool isInteger() const {
    return kind == NumberKind::Signless || kind == NumberKind::Signed ||
           kind == NumberKind::Unsigned;
  }
  /// Whether elements share bytes, which they fill from the low bits up.
  constexpr bool isPacked() const { return storedBits < 8; }
  constexpr size_t bytesFor(size_t count) const {
    size_t perByte = isPacked() ? 8 / storedBits : 1;
    return (count + perByte - 1) / perByte * bytes;
  }

  /// A complex number is two parts, of a float type. Any other number is its own one part.
  constexpr size_t partCount() const { return kind == NumberKind::Complex ? 2 : 1; }
  constexpr const ElementTypeInfo &part() const;

  /// An element that is not complex travels as its bits, in the low end of a word.
  uint64_t load(const void *tensor, size_t index) const {
    uint64_t word = 0;
    std::memcpy(&word, static_cast<const char *>(tensor) + index * storedBits / 8, bytes);
    return word >> index * storedBits % 8 & lowBits(kind == NumberKind::Boolean ? 8 : bits);
  }
  void store(void *tensor, size_t index, uint64_t word) const {
    auto *at = static_cast<unsigned char *>(tensor) + index * storedBits / 8;
    word &= lowBits(bits);
    if (size_t shift = index * storedBits % 8; isPacked())
      word = (*at & ~(lowBits(bits) << shift)) | word << shift;
    std::memcpy(at, &word, bytes);
  }
  /// Zeroes what the last byte holds beyond `count` elements.
  void clearPadding(void *tensor, size_t count) const {
    for (size_t index = count; index * storedBits % 8 != 0; ++index)
      store(tensor, index, 0);
  }
  constexpr int64_t signExtend(uint64_t word) const {
    return static_cast<int64_t>(word << (64 - bits)) >> (64 - bits);
  }
  double decodeFloat(uint64_t word) const {
    return bits == 64   ? std::bit_cast<double>(word)
           : bits == 32 ? std::bit_cast<float>(static_cast<uint32_t>(word))
                        : format.decode(word);
  }

  /// Whether one may stand for the other: they are equal, or integers of one width and one of them
  /// is signless.
  constexpr bool isCompatibleWith(const ElementTypeInfo &other) const {
    return type == other.type ||
           (isInteger() && other.isInteger() && bits == other.bits &&
            (kind == NumberKind::Signless || other.kind == NumberKind::Signless));
  }

  sw_element_type type = SW_TYPE_NONE;
  /// MLIR's spelling.
  char name[16] = {};
  /// The bits that mean something, and those from one element of a tensor to the next.
  size_t bits = 0;
  size_t storedBits = 0;
  /// What one element takes by itself.
  size_t bytes = 0;
  NumberKind kind = NumberKind::Signless;
  FloatFormat format;
};

constexpr ElementTypeInfo describeFloat(sw_element_type type, const char *name,
                                        FloatFormat format) {
  return {type, name, static_cast<size_t>(std::bit_width(format.signBit() | format.largest())),
          NumberKind::Float, format};
}

/// In the order of their numbers, from 1.
inline constexpr ElementTypeInfo kElementTypes[] = {
    {SW_TYPE_I1, "i1", 1, NumberKind::Boolean},
    {SW_TYPE_I8, "i8", 8, NumberKind::Signless},
    {SW_TYPE_I16, "i16", 16, NumberKind::Signless},
    {SW_TYPE_I32, "i32", 32, NumberKind::Signless},
    {SW_TYPE_I64, "i64", 64, NumberKind::Signless},
    {SW_TYPE_SI8, "si8", 8, NumberKind::Signed},
    {SW_TYPE_SI16, "si16", 16, NumberKind::Signed},
    {SW_TYPE_SI32, "si32", 32, NumberKind::Signed},
    {SW_TYPE_SI64, "si64", 64, NumberKind::Signed},
    {SW_TYPE_UI8, "ui8", 8, NumberKind::Unsigned},
    {SW_TYPE_UI16, "ui16", 16, NumberKind::Unsigned},
    {SW_TYPE_UI32, "ui32", 32, NumberKind::Unsigned},
    {SW_TYPE_UI64, "ui64", 64, NumberKind::Unsigned},
    {SW_TYPE_INDEX, "index", 64, NumberKind::Signless},
    describeFloat(SW_TYPE_F16, "f16", {5, 10, 15}),
    describeFloat(SW_TYPE_BF16, "bf16", {8, 7, 127}),
    describeFloat(SW_TYPE_F32, "f32", {8, 23, 127}),
    describeFloat(SW_TYPE_F64, "f64", {11, 52, 1023}),
    describeFloat(SW_TYPE_F8E3M4, "f8E3M4", {3, 4, 3}),
    describeFloat(SW_TYPE_F8E4M3, "f8E4M3", {4, 3, 7}),
    describeFloat(SW_TYPE_F8E4M3FN, "f8E4M3FN", {4, 3, 7, FloatFormat::LargestIsNan}),
    describeFloat(SW_TYPE_F8E4M3FNUZ, "f8E4M3FNUZ", {4, 3, 8, FloatFormat::NegativeZeroIsNan}),
    describeFloat(SW_TYPE_F8E4M3B11FNUZ, "f8E4M3B11FNUZ",
                  {4, 3, 11, FloatFormat::NegativeZeroIsNan}),
    describeFloat(SW_TYPE_F8E5M2, "f8E5M2", {5, 2, 15}),
    describeFloat(SW_TYPE_F8E5M2FNUZ, "f8E5M2FNUZ", {5, 2, 16, FloatFormat::NegativeZeroIsNan}),
    describeFloat(SW_TYPE_F8E8M0FNU, "f8E8M0FNU", {8, 0, 127, FloatFormat::PowersOfTwo}),
    describeFloat(SW_TYPE_F6E2M3FN, "f6E2M3FN", {2, 3, 1, FloatFormat::None}),
    describeFloat(SW_TYPE_F6E3M2FN, "f6E3M2FN", {3, 2, 3, FloatFormat::None}),
    describeFloat(SW_TYPE_F4E2M1FN, "f4E2M1FN", {2, 1, 1, FloatFormat::None}),
    {SW_TYPE_COMPLEX_F32, "complex<f32>", 64, NumberKind::Complex},
    {SW_TYPE_COMPLEX_F64, "complex<f64>", 128, NumberKind::Complex},
};

/// Signless, signed and unsigned integers, each by width. Those that are above are left empty.
inline constexpr auto kOtherIntegers = [] {
  constexpr std::string_view kPrefixes[] = {"i", "si", "ui"};
  constexpr NumberKind kKinds[] = {NumberKind::Signless, NumberKind::Signed, NumberKind::Unsigned};
  std::array<std::array<ElementTypeInfo, 64>, 3> table;
  for (size_t sign = 0; sign < 3; ++sign) {
    for (size_t bits = sign == 0 ? 2 : 1; bits < 64; ++bits) {
      if (bits >= 8 && std::has_single_bit(bits))
        continue;
      ElementTypeInfo &info = table[sign][bits];
      info = {static_cast<sw_element_type>((sign + 1) * SW_TYPE_IN + bits), kPrefixes[sign], bits,
              kKinds[sign]};
      char *digit = info.name + kPrefixes[sign].size();
      if (bits >= 10)
        *digit++ = static_cast<char>('0' + bits / 10);
      *digit = static_cast<char>('0' + bits % 10);
    }
  }
  return table;
}();

/// Null for a number that is not a type.
constexpr const ElementTypeInfo *findElementType(int64_t number) {
  if (number >= 1 && number <= std::ssize(kElementTypes))
    return &kElementTypes[number - 1];
  if (number < SW_TYPE_IN || number >= SW_TYPE_UIN + 64 || number % SW_TYPE_IN >= 64)
    return nullptr;
  const ElementTypeInfo &info = kOtherIntegers[number / SW_TYPE_IN - 1][number % SW_TYPE_IN];
  return info.type == number ? &info : nullptr;
}

constexpr const ElementTypeInfo &ElementTypeInfo::part() const {
  return partCount() == 1 ? *this : *findElementType(bits == 64 ? SW_TYPE_F32 : SW_TYPE_F64);
}

} // namespace stepwell

#endif // STEPWELL_RUNTIME_ELEMENTTYPE_H
