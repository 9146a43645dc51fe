// TOSA's ops whose every element comes from the operands' elements at the same place.

#include "compiler/Input/Tosa/Lowering.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

namespace stepwell::from_tosa {

using tosa::NanPropagationMode;

Term saturate(Term x, Type element, bool isUnsigned) {
  int bits = element.getIntOrFloatBitWidth() - !isUnsigned;
  if (element.getIntOrFloatBitWidth() < x.getWidth())
    x = clamp(x, isUnsigned ? 0 : -std::ldexp(1, bits), std::ldexp(1, bits) - 1);
  return x.to(element);
}

/// The specification leaves a shift beyond the width open, and LLVM would make it poison.
static Term limitShift(Term shift) { return apply<arith::MinUIOp>(shift, shift.getWidth() - 1); }

Term applyScale(Term x, Term multiplier, Term shift, bool roundsTwice) {
  x = x.toInteger(64);
  shift = limitShift(shift.toInteger(64));
  Term half = apply<arith::ShRUIOp>(1 << shift, 1);
  if (roundsTwice)
    half = select(shift > 31, select(x < 0, half - 0x1p30, half + 0x1p30), half);
  return (x * multiplier.toInteger(64) + half) >> shift;
}

Term extremum(bool isMaximum, Term x, Term y, bool isUnsigned, NanPropagationMode nans) {
  if (x.isFloat() && nans == NanPropagationMode::IGNORE)
    return isMaximum ? apply<arith::MaxNumFOp>(x, y) : apply<arith::MinNumFOp>(x, y);
  if (x.isFloat())
    return isMaximum ? apply<arith::MaximumFOp>(x, y) : apply<arith::MinimumFOp>(x, y);
  if (isUnsigned)
    return isMaximum ? apply<arith::MaxUIOp>(x, y) : apply<arith::MinUIOp>(x, y);
  return isMaximum ? apply<arith::MaxSIOp>(x, y) : apply<arith::MinSIOp>(x, y);
}

static Term isGreater(Term x, Term y, bool orEqual, bool isUnsigned) {
  using enum arith::CmpIPredicate;
  if (x.isFloat())
    return apply<arith::CmpFOp>(x, y,
                                orEqual ? arith::CmpFPredicate::OGE : arith::CmpFPredicate::OGT);
  return apply<arith::CmpIOp>(x, y, isUnsigned ? (orEqual ? uge : ugt) : (orEqual ? sge : sgt));
}

/// Rounds to the nearest integer, and saturates. A NaN gives zero.
static Term roundToInteger(Lowering &l, Term x, Type element, bool isUnsigned) {
  unsigned width = element.getIntOrFloatBitWidth();
  // The largest integer may be no float, but the one after it is.
  double limit = std::ldexp(1, width - !isUnsigned);
  x = apply<math::RoundEvenOp>(x.to(getAccumulator(x.getElementType())));
  Term inRange = select(x < limit, atLeast(x, isUnsigned ? 0 : -limit), 0);
  APInt largest = isUnsigned ? APInt::getMaxValue(width) : APInt::getSignedMaxValue(width);
  return select(isGreater(x, limit, /*orEqual=*/true, false),
                l.constant(l.b.getIntegerAttr(element, largest)), inRange.to(element, isUnsigned));
}

static bool givesUnsigned(Operation *op) {
  return getElementTypeOrSelf(op->getResult(0)).isUnsignedInteger();
}

static Tensor lowerCast(Lowering &l) {
  Tensor input = l.input(0);
  Type element = l.getResultElement();
  if (input.getElementType() == element)
    return input;
  return l.elementwise(input, element, [&](Terms x) {
    if (element.isInteger(1))
      return x[0] != 0;
    if (input.isFloat() && !isa<FloatType>(element))
      return roundToInteger(l, x[0], element, givesUnsigned(l.op));
    return x[0].to(element, input.isUnsigned);
  });
}

static Tensor lowerClamp(Lowering &l, tosa::ClampOp op) {
  Tensor input = l.input(0);
  Type element = input.getElementType();
  auto getLimit = [&](Attribute limit) {
    if (auto integer = dyn_cast<IntegerAttr>(limit))
      return l.constant(l.b.getIntegerAttr(
          element, integer.getValue().sextOrTrunc(element.getIntOrFloatBitWidth())));
    return l.constant(element, cast<FloatAttr>(limit).getValueAsDouble());
  };
  return l.elementwise(input, element, [&](Terms x) {
    Term low = getLimit(op.getMinVal());
    Term high = getLimit(op.getMaxVal());
    if (!input.isFloat())
      return extremum(false, extremum(true, x[0], low, input.isUnsigned, op.getNanMode()), high,
                      input.isUnsigned, op.getNanMode());
    Term raised = op.getNanMode() == NanPropagationMode::IGNORE ? select(x[0] > low, x[0], low)
                                                                : select(x[0] < low, low, x[0]);
    return select(raised > high, high, raised);
  });
}

static Tensor lowerMul(Lowering &l, tosa::MulOp op) {
  Tensor lhs = l.input(0);
  Type element = l.getResultElement();
  Term shift = l.scalar(op.getShift());
  bool isPlain = lhs.isFloat() || matchPattern(shift.get(), m_Zero());
  return l.elementwise({lhs, l.input(1)}, element, [&](Terms x) {
    if (isPlain)
      return x[0].to(element, lhs.isUnsigned) * x[1].to(element, lhs.isUnsigned);
    return applyScale(x[0], x[1], shift, /*roundsTwice=*/false).to(element);
  });
}

static Tensor lowerNegate(Lowering &l, tosa::NegateOp op) {
  Tensor input = l.input(0);
  Type element = input.getElementType();
  if (input.isFloat())
    return l.elementwise(input, element, [](Terms x) { return -x[0]; });
  Type wide = l.b.getIntegerType(element.getIntOrFloatBitWidth() < 32 ? 32 : 64);
  Term offset = l.scalar(op.getInput1Zp()).to(wide, input.isUnsigned);
  offset = offset + l.scalar(op.getOutputZp()).to(wide, input.isUnsigned);
  return l.elementwise(input, element, [&](Terms x) {
    return saturate(offset - x[0].to(wide, input.isUnsigned), element, input.isUnsigned);
  });
}

static Tensor lowerRescale(Lowering &l, tosa::RescaleOp op) {
  Tensor input = l.input(0);
  Type element = l.getResultElement();
  Type i64 = l.b.getI64Type();
  bool fromUnsigned = op.getInputUnsigned() || input.isUnsigned;
  bool toUnsigned = op.getOutputUnsigned() || givesUnsigned(op);
  bool roundsTwice = op.getScale32() && op.getRoundingMode() == tosa::RoundingMode::DOUBLE_ROUND;
  Term inputZero = l.scalar(op.getInputZp()).to(i64, fromUnsigned);
  Term outputZero = l.scalar(op.getOutputZp()).to(i64, toUnsigned);
  auto readScale = [&](Value scale) {
    return op.getPerChannel() ? l.read(scale) : l.reshape(l.read(scale), {});
  };
  return l.elementwise(
      {input, readScale(op.getMultiplier()), readScale(op.getShift())}, element, [&](Terms x) {
        Term scaled = applyScale(x[0].to(i64, fromUnsigned) - inputZero, x[1], x[2], roundsTwice);
        return saturate(scaled + outputZero, element, toUnsigned);
      });
}

static Tensor lowerTable(Lowering &l) {
  Tensor input = l.input(0);
  Tensor table = l.input(1);
  Type element = l.getResultElement();
  bool interpolates = input.getElementType().isInteger(16);
  l.require((interpolates || input.getElementType().isInteger(8)) && !table.isFloat(),
            "the input must be i8 or i16, and the table of integers");
  if (l.hasFailed)
    return input;
  return l.elementwise(input, element, [&](Terms x) {
    Term offset = x[0].to(l.b.getI32Type(), input.isUnsigned);
    if (!input.isUnsigned)
      offset = offset + (interpolates ? 32768 : 128);
    if (!interpolates)
      return l.at(table, l.index(offset)).to(element);
    Index entry = l.index(offset >> 7);
    Term base = l.at(table, entry).toInteger(32);
    Term slope = l.at(table, entry + 1).toInteger(32) - base;
    return ((base << 7) + slope * (offset & 127)).to(element);
  });
}

static Term shiftRight(Terms x, bool rounds) {
  Term shift = limitShift(x[1]);
  if (!rounds)
    return x[0] >> shift;
  // The last bit that is shifted out.
  return (x[0] >> shift) + (((x[0] << 1) >> shift) & 1);
}

static Term sigmoid(Terms x) {
  Type element = x[0].getElementType();
  return (1 / (1 + apply<math::ExpOp>(-x[0].to(getAccumulator(element))))).to(element);
}

template <typename Op>
static Term unary(Terms x) {
  return apply<Op>(x[0]);
}

/// The formula of an op that has no operand but those that it broadcasts. Null for any other op.
static std::function<Term(Terms)> findFormula(Operation *op, bool isUnsigned) {
  auto compare = [=](bool orEqual) {
    return [=](Terms x) { return isGreater(x[0], x[1], orEqual, isUnsigned); };
  };
  return TypeSwitch<Operation *, std::function<Term(Terms)>>(op)
      .Case([](tosa::CeilOp) { return unary<math::CeilOp>; })
      .Case([](tosa::ClzOp) { return unary<math::CountLeadingZerosOp>; })
      .Case([](tosa::CosOp) { return unary<math::CosOp>; })
      .Case([](tosa::ErfOp) { return unary<math::ErfOp>; })
      .Case([](tosa::ExpOp) { return unary<math::ExpOp>; })
      .Case([](tosa::FloorOp) { return unary<math::FloorOp>; })
      .Case([](tosa::LogOp) { return unary<math::LogOp>; })
      .Case([](tosa::RsqrtOp) { return unary<math::RsqrtOp>; })
      .Case([](tosa::SinOp) { return unary<math::SinOp>; })
      .Case([](tosa::TanhOp) { return unary<math::TanhOp>; })
      .Case([](tosa::SigmoidOp) { return sigmoid; })
      .Case([](tosa::ReciprocalOp) { return [](Terms x) { return 1 / x[0]; }; })
      .Case([=](tosa::AbsOp) {
        return [=](Terms x) {
          return x[0].isFloat() ? abs(x[0]) : isUnsigned ? x[0] : unary<math::AbsIOp>(x);
        };
      })
      .Case([](tosa::AddOp) { return [](Terms x) { return x[0] + x[1]; }; })
      .Case([](tosa::SubOp) { return [](Terms x) { return x[0] - x[1]; }; })
      .Case(
          [](tosa::IntDivOp) { return [](Terms x) { return apply<arith::DivSIOp>(x[0], x[1]); }; })
      .Case([](tosa::PowOp) { return [](Terms x) { return apply<math::PowFOp>(x[0], x[1]); }; })
      .Case<tosa::BitwiseNotOp, tosa::LogicalNotOp>(
          [](auto) { return [](Terms x) { return x[0] ^ -1; }; })
      .Case<tosa::BitwiseAndOp, tosa::LogicalAndOp>(
          [](auto) { return [](Terms x) { return x[0] & x[1]; }; })
      .Case<tosa::BitwiseOrOp, tosa::LogicalOrOp>(
          [](auto) { return [](Terms x) { return x[0] | x[1]; }; })
      .Case<tosa::BitwiseXorOp, tosa::LogicalXorOp>(
          [](auto) { return [](Terms x) { return x[0] ^ x[1]; }; })
      .Case(
          [](tosa::LogicalLeftShiftOp) { return [](Terms x) { return x[0] << limitShift(x[1]); }; })
      .Case([](tosa::LogicalRightShiftOp) {
        return [](Terms x) { return apply<arith::ShRUIOp>(x[0], limitShift(x[1])); };
      })
      .Case([](tosa::ArithmeticRightShiftOp shift) {
        return [rounds = shift.getRound()](Terms x) { return shiftRight(x, rounds); };
      })
      .Case<tosa::MaximumOp, tosa::MinimumOp>([=](auto choice) {
        return [=, nans = choice.getNanMode()](Terms x) {
          return extremum(isa<tosa::MaximumOp>(op), x[0], x[1], isUnsigned, nans);
        };
      })
      .Case([](tosa::EqualOp) { return [](Terms x) { return x[0] == x[1]; }; })
      .Case([&](tosa::GreaterOp) { return compare(false); })
      .Case([&](tosa::GreaterEqualOp) { return compare(true); })
      .Case([](tosa::SelectOp) { return [](Terms x) { return select(x[0], x[1], x[2]); }; })
      .Case([](tosa::ApplyScaleOp scale) {
        return [mode = scale.getRoundingMode(),
                element = getElementTypeOrSelf(scale.getType())](Terms x) {
          return applyScale(x[0], x[1], x[2], mode == tosa::RoundingMode::DOUBLE_ROUND).to(element);
        };
      })
      .Default([](Operation *) { return nullptr; });
}

Results lowerElementwise(Lowering &l) {
  return TypeSwitch<Operation *, Results>(l.op)
      .Case([&](tosa::CastOp) { return Results{lowerCast(l)}; })
      .Case([&](tosa::ClampOp op) { return Results{lowerClamp(l, op)}; })
      .Case([&](tosa::MulOp op) { return Results{lowerMul(l, op)}; })
      .Case([&](tosa::NegateOp op) { return Results{lowerNegate(l, op)}; })
      .Case([&](tosa::RescaleOp op) { return Results{lowerRescale(l, op)}; })
      .Case([&](tosa::TableOp) { return Results{lowerTable(l)}; })
      .Default([&](Operation *op) -> Results {
        bool isUnsigned = op->getNumOperands() != 0 &&
                          getElementTypeOrSelf(op->getOperand(0)).isUnsignedInteger();
        std::function<Term(Terms)> formula = findFormula(op, isUnsigned);
        if (!formula)
          return {};
        auto inputs = llvm::map_to_vector<3>(op->getOperands(), [&](Value x) { return l.read(x); });
        return {l.elementwise(inputs, l.getResultElement(), formula)};
      });
}

} // namespace stepwell::from_tosa
