#include "compiler/Narrow/FloatConversions.h"

#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Narrow/Bits.h"
#include "runtime/ElementType.h"

namespace stepwell {

using arith::RoundingMode;

static FloatFormat getFormat(Type element) {
  return findElementType(getRuntimeType(element))->format;
}

/// To f32, which holds every number of the narrower formats.
static Value decode(Emitter &b, Value value) {
  Type f32 = b.getF32Type();
  FloatFormat from = getFormat(getElementTypeOrSelf(value));
  FloatFormat to = getFormat(f32);
  Bits narrow(b, value);
  Bits code = narrow.resize(32);
  int shift = to.fractionBits - from.fractionBits;
  if (getElementTypeOrSelf(value).isBF16())
    return (code << shift).as(f32);
  if (from.specials == FloatFormat::PowersOfTwo)
    return (code << shift)
        .atLeast(to.hiddenBit() / 2)
        .unless(code.is(from.nan()), to.nan())
        .as(f32);

  Bits magnitude = code & from.magnitudeMask();
  // Not by scaling a subnormal f32, which takes some chips a hundred cycles.
  Value step = code.like(std::bit_cast<uint32_t>(static_cast<float>(from.decode(1)))).as(f32);
  Value steps = b.createOrFold<arith::SIToFPOp>(step.getType(), Value(magnitude));
  Bits result = ((magnitude << shift) + (to.bias - from.bias) * to.hiddenBit())
                    .unless(magnitude < from.hiddenBit(),
                            Bits(b, b.createOrFold<arith::MulFOp>(steps, step)));
  if (from.specials == FloatFormat::Ieee)
    result = result.unless(magnitude > from.largest(), result | to.overflow());
  else if (from.specials != FloatFormat::None)
    result =
        result.unless((from.nan() == from.signBit() ? code : magnitude).is(from.nan()), to.nan());
  return (result | (code & from.signBit()) << (32 - narrow.width())).as(f32);
}

/// From f32 or f64, to a format with a shorter fraction and no wider a range.
static Value encode(Emitter &b, Value value, Type element, RoundingMode mode) {
  FloatFormat from = getFormat(getElementTypeOrSelf(value));
  FloatFormat to = getFormat(element);
  Bits word(b, value);
  Bits magnitude = word & from.magnitudeMask();
  // Its codes are one below those of a format that has a zero, and a bias of one more.
  bool isPowerOfTwo = to.specials == FloatFormat::PowersOfTwo;

  // The code with too long a fraction. Below the normal range, the hidden bit is part of that.
  Bits exact = magnitude;
  Bits excess = word.like(from.fractionBits - to.fractionBits);
  if (int leastNormal = from.bias - to.bias + (isPowerOfTwo ? 0 : 1); leastNormal > 1) {
    Bits binade = (magnitude >> from.fractionBits).atMost(leastNormal).atLeast(1);
    exact = magnitude - ((binade - 1) << from.fractionBits);
    excess = (excess + leastNormal - binade).atMost(word.width() - 2);
  }

  // A carry out of the fraction goes into the exponent, where it belongs.
  Bits unit = word.like(1) << excess;
  Bits increment = unit >> 1;
  Bits limit = word.like(to.overflow());
  if (mode == RoundingMode::to_nearest_even && !isPowerOfTwo) {
    increment = increment - 1 + ((exact >> excess) & 1);
  } else if (mode != RoundingMode::to_nearest_even && mode != RoundingMode::to_nearest_away) {
    Bits isAway = mode == RoundingMode::upward     ? word > -1
                  : mode == RoundingMode::downward ? word < 0
                                                   : magnitude < 0;
    increment = word.like(0).unless(isAway, unit - 1);
    limit = word.like(to.largest()).unless(isAway | magnitude.is(from.overflow()), limit);
  }
  Bits code = (exact + increment) >> excess;
  if (isPowerOfTwo)
    code = (code - 1).atLeast(0);
  code = code.atMost(limit).unless(magnitude > from.overflow(), to.nan());

  if (isPowerOfTwo)
    return code.unless(word < 1, to.nan()).as(element);
  Bits sign = (word >> (word.width() - element.getIntOrFloatBitWidth())) & to.signBit();
  if (to.specials == FloatFormat::NegativeZeroIsNan)
    sign = sign.unless(code.is(0), 0);
  return (code | sign).as(element);
}

Value roundByHand(Emitter &b, Value single, Type element) {
  return encode(b, single, element, RoundingMode::to_nearest_even);
}

Value convertFloat(Emitter &b, Value value, Type element, RoundingMode mode) {
  Type from = getElementTypeOrSelf(value);
  Type type = withElements(value.getType(), element);
  if (from == element)
    return value;
  if (from.getIntOrFloatBitWidth() < 32) {
    Value single = from.isF16()
                       ? b.createOrFold<arith::ExtFOp>(withElements(type, b.getF32Type()), value)
                       : decode(b, value);
    return convertFloat(b, single, element, mode);
  }
  if (element.isF64())
    return b.createOrFold<arith::ExtFOp>(type, value);
  // Chips have these two. From f64 to f16 by way of f32 would round twice.
  if (mode == RoundingMode::to_nearest_even && (from.isF64() ? element.isF32() : element.isF16()))
    return b.createOrFold<arith::TruncFOp>(type, value);
  // Its smallest number is subnormal in f32.
  if (isa<Float8E8M0FNUType>(element))
    value = convertFloat(b, value, b.getF64Type());
  return encode(b, value, element, mode);
}

} // namespace stepwell
