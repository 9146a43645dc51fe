// TOSA's reductions along an axis, and its pools.

#include "compiler/Input/Tosa/Lowering.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell::from_tosa {

using tosa::NanPropagationMode;

/// What `extremum` leaves every other value alone with.
static Term getNeutral(Lowering &l, bool isMaximum, const Tensor &x, NanPropagationMode nans) {
  Type element = x.getElementType();
  if (auto real = dyn_cast<FloatType>(element)) {
    const llvm::fltSemantics &format = real.getFloatSemantics();
    APFloat neutral = APFloat::getLargest(format, isMaximum);
    if (nans == NanPropagationMode::IGNORE && APFloat::semanticsHasNaN(format))
      neutral = APFloat::getNaN(format);
    else if (APFloat::semanticsHasInf(format))
      neutral = APFloat::getInf(format, isMaximum);
    return l.constant(l.b.getFloatAttr(real, neutral));
  }
  unsigned width = element.getIntOrFloatBitWidth();
  APInt lowest = x.isUnsigned ? APInt::getZero(width) : APInt::getSignedMinValue(width);
  return l.constant(l.b.getIntegerAttr(element, isMaximum ? lowest : ~lowest));
}

/// Where the reduction of `x` along `axis` goes. It lacks that dimension.
static Access startReduction(Lowering &l, const Tensor &x, int64_t axis, Term start) {
  Sizes sizes = x.sizes;
  SmallVector<AffineExpr> indices = l.loops(x.getRank());
  sizes.erase(sizes.begin() + axis);
  indices.erase(indices.begin() + axis);
  return {l.filled(sizes, start), indices};
}

static Results reduce(Lowering &l, int64_t axis, Term start,
                      function_ref<Term(Term, Term)> combine) {
  Tensor x = l.input(0);
  Tensor result =
      l.generic({{x, l.loops(x.getRank())}}, startReduction(l, x, axis, start), [&](Terms e) {
        return combine(e[1], e[0].to(start.getElementType(), x.isUnsigned));
      });
  x.sizes[axis] = 1;
  return {l.reshape(l.convertElements(result, l.getResultElement()), x.sizes)};
}

/// Finds the maximum and then its first place. Unlike one pass that tracks both, each of these can
/// take its elements in any order.
static Tensor lowerArgMax(Lowering &l, tosa::ArgMaxOp op) {
  Tensor x = l.input(0);
  Access whole = {x, l.loops(x.getRank())};
  int64_t axis = op.getAxis();
  Access maximum = startReduction(l, x, axis, getNeutral(l, true, x, op.getNanMode()));
  maximum.tensor = l.generic(whole, maximum, [&](Terms e) {
    return extremum(true, e[1], e[0], x.isUnsigned, op.getNanMode());
  });
  Type element = l.getResultElement();
  Term last = l.term(x.sizes[axis] - 1).to(element);
  return l.generic({whole, maximum}, startReduction(l, x, axis, last), [&](Terms e) {
    Term isMaximum = e[0] == e[1];
    if (x.isFloat())
      isMaximum = isMaximum | ((e[0] != e[0]) & (e[1] != e[1]));
    return apply<arith::MinUIOp>(e[2],
                                 select(isMaximum, l.term(l.position(axis)).to(element), last));
  });
}

template <typename Op>
static Tensor pool(Lowering &l, Op op, Term padding, Term start,
                   function_ref<Term(Term, Term)> combine) {
  Tensor input = l.input(0);
  Sizes kernel(op.getKernel());
  auto [x, sizes] = slideWindows(l, input, kernel, op.getPad(), op.getStride(), {1, 1}, padding, 4);
  x.indices.push_back(l.loop(3));
  sizes.push_back(input.sizes[3]);
  // As in linalg's own pools, it only gives the loops their sizes.
  Access window = {l.empty(kernel, start.getElementType()), {l.loop(4), l.loop(5)}};
  return l.generic({x, window}, {l.filled(sizes, start), l.loops(4)}, [&](Terms e) {
    return combine(e[2], e[0].to(start.getElementType(), input.isUnsigned));
  });
}

static Tensor lowerMaxPool(Lowering &l, tosa::MaxPool2dOp op) {
  Tensor x = l.input(0);
  Term neutral = getNeutral(l, true, x, op.getNanMode());
  return pool(l, op, neutral, neutral,
              [&](Term a, Term b) { return extremum(true, a, b, x.isUnsigned, op.getNanMode()); });
}

static Tensor lowerAveragePool(Lowering &l, tosa::AvgPool2dOp op) {
  Tensor x = l.input(0);
  Type element = x.getElementType();
  Type wide = getAccumulator(x.isFloat() ? element : op.getAccType());
  Tensor sums = pool(l, op, l.constant(element, 0), l.constant(wide, 0), std::plus<>());
  Access all = {sums, l.loops(4)};

  // Padding does not count.
  auto perWindow = [&](Type type, function_ref<Term(Term)> ofCount) -> Access {
    Tensor table = l.tabulate({sums.sizes[1], sums.sizes[2]}, type, {}, [&](Terms) {
      Index count = 1;
      for (int64_t i : {0, 1}) {
        Index first = l.position(i) * op.getStride()[i] - op.getPad()[2 * i];
        count = count * (min(first + op.getKernel()[i], x.sizes[i + 1]) - max(first, 0));
      }
      return ofCount(l.term(count).toInteger(64)).to(type);
    });
    return {table, {l.loop(1), l.loop(2)}};
  };
  Access counts = perWindow(wide, [](Term count) { return count; });
  if (x.isFloat())
    return l.tabulate(sums.sizes, element, {all, counts},
                      [&](Terms e) { return (e[0] / e[1]).to(element); });

  // The specification's `reciprocal_scale`.
  auto getBits = [](Term count) { return 64 - apply<math::CountLeadingZerosOp>(count - 1); };
  Access multipliers = perWindow(l.b.getI32Type(), [&](Term count) {
    return apply<arith::DivUIOp>((0x1p30 + 1) << getBits(count), count);
  });
  Access shifts = perWindow(l.b.getI8Type(), [&](Term count) { return getBits(count) + 30; });
  Term inputZero = l.scalar(op.getInputZp()).to(wide, x.isUnsigned);
  Term outputZero = l.scalar(op.getOutputZp()).to(wide, x.isUnsigned);
  return l.tabulate(sums.sizes, element, {all, counts, multipliers, shifts}, [&](Terms e) {
    Term mean = applyScale(e[0] - inputZero * e[1], e[2], e[3], /*roundsTwice=*/false);
    return saturate(mean.to(wide) + outputZero, element, x.isUnsigned);
  });
}

Results lowerReduction(Lowering &l) {
  auto from = [&](double start) { return l.constant(getAccumulator(l.getResultElement()), start); };
  return TypeSwitch<Operation *, Results>(l.op)
      .Case(
          [&](tosa::ReduceAllOp op) { return reduce(l, op.getAxis(), from(-1), std::bit_and<>()); })
      .Case([&](tosa::ReduceAnyOp op) { return reduce(l, op.getAxis(), from(0), std::bit_or<>()); })
      .Case([&](tosa::ReduceSumOp op) { return reduce(l, op.getAxis(), from(0), std::plus<>()); })
      .Case([&](tosa::ReduceProductOp op) {
        return reduce(l, op.getAxis(), from(1), std::multiplies<>());
      })
      .Case<tosa::ReduceMaxOp, tosa::ReduceMinOp>([&](auto op) {
        bool isMaximum = isa<tosa::ReduceMaxOp>(l.op);
        Tensor x = l.input(0);
        return reduce(l, op.getAxis(), getNeutral(l, isMaximum, x, op.getNanMode()),
                      [&](Term a, Term b) {
                        return extremum(isMaximum, a, b, x.isUnsigned, op.getNanMode());
                      });
      })
      .Case([&](tosa::ArgMaxOp op) { return Results{lowerArgMax(l, op)}; })
      .Case([&](tosa::MaxPool2dOp op) { return Results{lowerMaxPool(l, op)}; })
      .Case([&](tosa::AvgPool2dOp op) { return Results{lowerAveragePool(l, op)}; })
      .Default(Results());
}

} // namespace stepwell::from_tosa
