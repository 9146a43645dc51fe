// Changes of element type, quantisation among them.

#include "compiler/Input/Onnx/Importer.h"

#include "compiler/Dialect/ElementTypes.h"

namespace stepwell::from_onnx {

namespace {
enum class Rounding : uint8_t { Up, Down, Nearest };

/// How values that an 8-bit float cannot hold get there.
struct Narrowing {
  bool saturates = true;
  Rounding rounding = Rounding::Up;
};
} // namespace

/// To the type that is only an exponent.
static Term toPowerOfTwo(Term x, Type element, Narrowing how) {
  constexpr int kLargest = 254, kNan = 255;
  Term bits = abs(x.toFloat(32)).reinterpret();
  Term fraction = bits & 0x7FFFFF;
  // The least power is a denormal, 0x400000, of f32.
  Term isTiny = bits < 0x800000;
  Term goesUp = how.rounding == Rounding::Up
                    ? fraction > select(isTiny, 0x400000, bits & 0)
                    : fraction > select(isTiny, 0x5FFFFF, (bits & 0) + 0x3FFFFF);
  Term exponent = bits >> 23;
  if (how.rounding != Rounding::Down)
    exponent = exponent + goesUp.toInteger(32);
  exponent = how.saturates ? select(x != x, kNan, minimum(exponent, kLargest))
                           : select(bits < 0x400000, kNan, minimum(exponent, kNan));
  return x.with(arith::BitcastOp::create(x.getBuilder(), element, exponent.toInteger(8).get()));
}

static Term cast(Term x, bool isUnsigned, Type declared, Narrowing how = {}) {
  Type element = dropSign(declared);
  if (x.getElementType() == element)
    return x;
  if (x.isFloat())
    x = x.toFloat(std::max(x.getWidth(), 32U));
  if (element.isInteger(1))
    return x != 0;
  if (element.isInteger()) {
    // What does not fit is undefined. Below a byte ONNX's tests want 0; above, runtimes wrap.
    if (x.isFloat() && element.getIntOrFloatBitWidth() < 8) {
      double count = std::ldexp(1, static_cast<int>(element.getIntOrFloatBitWidth()));
      double least = declared.isUnsignedInteger() ? 0 : -count / 2;
      x = select((x > least - 1) & (x < least + count), x, 0);
    }
    if (x.isFloat() && element.getIntOrFloatBitWidth() < 32)
      return x.toInteger(32).to(element);
    return x.to(element, x.isFloat() ? declared.isUnsignedInteger() : isUnsigned);
  }
  if (element.getIntOrFloatBitWidth() > 8)
    return x.to(element, isUnsigned);
  x = x.isFloat() ? x : x.to(x.getBuilder().getF32Type(), isUnsigned);
  if (isa<Float8E8M0FNUType>(element))
    return toPowerOfTwo(x, element, how);
  double largest =
      APFloat::getLargest(mlir::cast<FloatType>(element).getFloatSemantics()).convertToDouble();
  return (how.saturates ? clamp(x, -largest, largest) : x).to(element);
}

static Tensor lowerCast(Importer &l, Type declared) {
  l.expect(!!declared, "it needs a type to cast to");
  StringRef rounding = l.getChoice("round_mode", {"up", "down", "nearest"});
  Narrowing how = {l.getInteger("saturate", 1) != 0, rounding == "up"     ? Rounding::Up
                                                     : rounding == "down" ? Rounding::Down
                                                                          : Rounding::Nearest};
  Tensor x = l.input(0);
  if (x.getElementType() != dropSign(declared))
    x = l.map(x, dropSign(declared),
              [&](Terms e) { return cast(e[0], x.isUnsigned, declared, how); });
  x.isUnsigned = declared.isUnsignedInteger();
  return x;
}

static Type getDeclaredElement(const Tensor &x) {
  Type element = x.getElementType();
  return x.isUnsigned ? IntegerType::get(element.getContext(), element.getIntOrFloatBitWidth(),
                                         IntegerType::Unsigned)
                      : element;
}

static Tensor lowerBitCast(Importer &l) {
  Tensor x = l.input(0);
  Type declared = l.getElement("to");
  l.expect(!!declared, "it needs a type to cast to");
  Type element = dropSign(declared);
  auto getStored = [&](Type type) { return type.isInteger(1) ? l.b.getI8Type() : type; };
  l.expect(getStored(element).getIntOrFloatBitWidth() ==
               getStored(x.getElementType()).getIntOrFloatBitWidth(),
           "both types must have one width");
  x = l.map(x, element, [&](Terms e) {
    Term bits = e[0].to(getStored(x.getElementType()));
    bits = bits.with(l.b.createOrFold<arith::BitcastOp>(getStored(element), bits.get()));
    return element.isInteger(1) ? bits != 0 : bits;
  });
  x.isUnsigned = declared.isUnsignedInteger();
  return x;
}

Term quantize(Term x, Term zeroPoint, bool isUnsigned, bool saturates) {
  Type element = zeroPoint.getElementType();
  if (zeroPoint.isFloat())
    return cast(x + zeroPoint.to(x.getElementType()), false, element, {saturates});
  int bits = static_cast<int>(zeroPoint.getWidth()) - (isUnsigned ? 0 : 1);
  Term shifted = roundToEven(x) + zeroPoint.to(x.getElementType(), isUnsigned);
  Term bounded = clamp(shifted, isUnsigned ? 0 : -std::ldexp(1, bits), std::ldexp(1, bits) - 1);
  return bounded.toInteger(bits < 31 ? 32 : 64).to(element);
}

Tensor subtractZeroPoint(Importer &l, const Tensor &x, size_t zeroInput, int64_t axis) {
  l.expect(!x.isFloat(), "it needs integers");
  if (!l.has(zeroInput))
    return x;
  Tensor zero = l.input(zeroInput);
  if (zero.scalars &&
      llvm::all_of(*zero.scalars, [](Value each) { return matchPattern(each, m_Zero()); }))
    return x;
  if (zero.getRank() <= 1)
    zero = l.alongAxis(zero, axis, x.getRank());
  Type wide = l.b.getIntegerType(x.getElementType().getIntOrFloatBitWidth() <= 8 ? 16 : 32);
  return l.map({x, zero}, wide, [&](Terms e) {
    return e[0].to(wide, x.isUnsigned) - e[1].to(wide, zero.isUnsigned);
  });
}

/// Maps over `x`, its scale and any zero point, each of which may be for a tensor, for each place
/// along an axis, or for each block along it.
static Tensor mapQuantized(Importer &l, Type element, TensorBuilder::Body body) {
  Tensor x = l.input(0);
  int64_t axis = l.getInteger("axis", 1);
  int64_t block = l.getInteger("block_size", 0);
  Tensors inputs = {x, l.input(1)};
  if (l.has(2))
    inputs.push_back(l.input(2));
  if (block <= 0 || product(inputs[1].sizes).is(1)) {
    for (Tensor &parameter : llvm::drop_begin(inputs))
      parameter = l.alongAxis(parameter, axis, x.getRank());
    return l.map(inputs, element, body);
  }
  // With the blocks as a dimension of their own, the parameters simply broadcast.
  axis = l.normalizeAxis(axis, x.getRank());
  Index blocks = l.symbols.simplify(ceilDiv(x.sizes[axis], block));
  Sizes after(x.getRank(), 0);
  after[axis] = l.symbols.simplify(blocks * block - x.sizes[axis]);
  inputs[0] =
      l.pad(x, Sizes(x.getRank(), 0), after, l.constant(l.b.getZeroAttr(x.getElementType())));
  Sizes padded = inputs[0].sizes;
  for (auto [i, each] : llvm::enumerate(inputs)) {
    l.expect(each.getRank() == x.getRank(), "the parameters of blocks need the input's rank");
    Sizes sizes = each.sizes;
    sizes[axis] = i == 0 ? block : 1;
    sizes.insert(sizes.begin() + axis, blocks);
    each = l.view(each, sizes);
  }
  return l.sliceAlong(l.view(l.map(inputs, element, body), padded), axis, 0, x.sizes[axis]);
}

static Tensor lowerQuantize(Importer &l) {
  Type declared = l.getElement("output_dtype");
  if (l.has(2))
    declared = getDeclaredElement(l.input(2));
  else if (!declared)
    declared = l.b.getIntegerType(8, /*isSigned=*/false);
  Type element = dropSign(declared);
  Type precision = l.getElement("precision");
  precision = precision ? precision : l.input(1).getElementType();
  if (!isa<FloatType>(precision) || precision.getIntOrFloatBitWidth() < 16)
    precision = l.b.getF32Type();
  bool saturates = l.getInteger("saturate", 1) != 0;
  Tensor result = mapQuantized(l, element, [&](Terms e) {
    Term scaled = (e[0].to(precision) / e[1].to(precision)).to(getAccumulator(precision));
    return quantize(scaled, e.size() > 2 ? e[2] : l.constant(l.b.getZeroAttr(element)),
                    declared.isUnsignedInteger(), saturates);
  });
  result.isUnsigned = declared.isUnsignedInteger();
  return result;
}

static Tensor lowerDequantize(Importer &l) {
  Type element = l.getElement("output_dtype");
  element = element ? element : l.input(1).getElementType();
  l.expect(isa<FloatType>(element), "its result must be of floats");
  Type wide = getAccumulator(element);
  bool isUnsigned = l.input(0).isUnsigned;
  return mapQuantized(l, element, [&](Terms e) {
    Term x = e[0].to(wide, isUnsigned);
    return ((e.size() > 2 ? x - e[2].to(wide, isUnsigned) : x) * e[1].to(wide)).to(element);
  });
}

static Tensors lowerDynamicQuantize(Importer &l) {
  Tensor x = l.input(0);
  Type real = x.getElementType();
  l.expect(real.isF32(), "it needs f32");
  Numbers all = llvm::to_vector(llvm::seq(x.getRank()));
  auto findExtreme = [&](Term (*pick)(Term, Term, bool)) {
    return l.view(
        l.reduce(x, all, l.constant(real, 0), [&](Terms e) { return pick(e[0], e[1], false); }),
        {});
  };
  Tensor least = findExtreme(minimum);
  Tensor scale = l.map({least, findExtreme(maximum)}, real,
                       [](Terms e) { return select(e[0] == e[1], 1, (e[1] - e[0]) / 255); });
  Type byte = l.b.getI8Type();
  Tensor zero = l.map({least, scale}, byte, [&](Terms e) {
    return quantize(-e[0] / e[1], l.constant(byte, 0), /*isUnsigned=*/true);
  });
  Tensor y =
      l.map({x, scale, zero}, byte, [](Terms e) { return quantize(e[0] / e[1], e[2], true); });
  y.isUnsigned = zero.isUnsigned = true;
  return {y, scale, zero};
}

void addCastRules(Rules &rules) {
  rules.add("Cast", [](Importer &l) { return lowerCast(l, l.getElement("to")); }, Rules::kOwnSign);
  rules.add(
      "CastLike", [](Importer &l) { return lowerCast(l, getDeclaredElement(l.input(1))); },
      Rules::kOwnSign);
  rules.add("BitCast", lowerBitCast, Rules::kOwnSign);
  for (std::string domain : {"", "com.microsoft."}) {
    rules.add(domain + "QuantizeLinear", lowerQuantize, Rules::kOwnSign);
    rules.add(domain + "DequantizeLinear", lowerDequantize);
  }
  rules.add("DynamicQuantizeLinear", lowerDynamicQuantize, Rules::kOwnSign);
}

} // namespace stepwell::from_onnx
