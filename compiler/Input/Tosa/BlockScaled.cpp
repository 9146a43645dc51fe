// The microscaling formats of the OCP: along the last dimension, each block of 32 narrow numbers
// shares one power of two.

#include "compiler/Input/Tosa/Lowering.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>

namespace stepwell::from_tosa {

constexpr int64_t kBlock = 32;
/// An `mxint8`, which is an i8 by now, counts in these.
constexpr double kIntegerUnit = 1.0 / 64;

static Tensor splitIntoBlocks(Lowering &l, const Tensor &x) {
  Sizes sizes = x.sizes;
  l.require(equal(sizes.back() % kBlock, 0), "a size of {} is not whole blocks of {}",
            {sizes.back(), kBlock});
  sizes.back() = sizes.back() / kBlock;
  sizes.push_back(kBlock);
  return l.reshape(x, sizes);
}

/// Applies `body` to each element and the scale of its block, in f32.
static Tensor mapBlocks(Lowering &l, const Tensor &x, const Tensor &scales, Type element,
                        function_ref<Term(Term, Term)> body) {
  Tensor blocks = splitIntoBlocks(l, x);
  Tensor mapped = l.tabulate(blocks.sizes, element,
                             {{blocks, l.loops(blocks.getRank())}, {scales, l.loops(x.getRank())}},
                             [&](Terms e) { return body(e[0].toFloat(32), e[1].toFloat(32)); });
  return l.reshape(mapped, x.sizes);
}

Tensor scaleBlocks(Lowering &l, const Tensor &data, const Tensor &scales, Type element) {
  return mapBlocks(l, data, scales, element, [&](Term x, Term scale) {
    return ((data.isFloat() ? x : x * kIntegerUnit) * scale).to(element);
  });
}

static Results quantize(Lowering &l) {
  Tensor x = l.input(0);
  Type element = l.getResultElement(0);
  auto format = dyn_cast<FloatType>(element);
  double largest = format ? APFloat::getLargest(format.getFloatSemantics()).convertToDouble()
                          : 127 * kIntegerUnit;

  Tensor blocks = splitIntoBlocks(l, x);
  Sizes counts(ArrayRef(blocks.sizes).drop_back());
  Tensor exponents = l.generic(
      {{blocks, l.loops(blocks.getRank())}},
      {l.filled(counts, l.constant(l.b.getI32Type(), 0)), l.loops(x.getRank())}, [](Terms e) {
        return apply<arith::MaxSIOp>(e[1], abs(e[0].toFloat(32)).reinterpret() >> 23);
      });
  // A scale is an exponent of f32 alone, and the one that stands for infinities is its NaN.
  Type scaleType = l.getResultElement(1);
  Tensor scales = l.elementwise(exponents, scaleType, [&](Terms e) {
    Term bits = select(e[0] == 255, e[0], atLeast(e[0] - std::ilogb(largest), 0)).toInteger(8);
    return bits.with(arith::BitcastOp::create(l.b, scaleType, bits.get()));
  });
  Tensor data = mapBlocks(l, x, scales, element, [&](Term value, Term scale) {
    Term scaled = select(scale != scale, 0, clamp(value / scale, -largest, largest));
    return (format ? scaled : apply<math::RoundEvenOp>(scaled / kIntegerUnit)).to(element);
  });
  return {data, scales};
}

Results lowerBlockScaledCast(Lowering &l) {
  if (isa<tosa::CastFromBlockScaledOp>(l.op))
    return {scaleBlocks(l, l.input(0), l.input(1), l.getResultElement())};
  return isa<tosa::CastToBlockScaledOp>(l.op) ? quantize(l) : Results();
}

} // namespace stepwell::from_tosa
