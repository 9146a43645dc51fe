// Does the arithmetic of floats narrower than f32 in f32, and rounds each result:
//   addf %a, %b : f8E5M2   ->   round(addf(widen(%a), widen(%b)) : f32)
// f32 has over twice their digits, so a sum, product, quotient or root comes out as if it were
// rounded once. Upstream's expansions cover three formats and one rounding mode.

#include "compiler/Narrow/Bits.h"
#include "compiler/Narrow/FloatConversions.h"
#include "compiler/Narrow/Passes.h"
#include "compiler/Target/Target.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {
#define GEN_PASS_DEF_EMULATEFLOATSPASS
#include "compiler/Narrow/Passes.h.inc"

static bool isNarrowFloat(Type type) {
  auto element = dyn_cast<FloatType>(getElementTypeOrSelf(type));
  return element && element.getWidth() < 32;
}

static arith::RoundingMode getRoundingMode(Operation *op) {
  auto rounding = dyn_cast<arith::ArithRoundingModeInterface>(op);
  arith::RoundingModeAttr mode = rounding ? rounding.getRoundingModeAttr() : nullptr;
  return mode ? mode.getValue() : arith::RoundingMode::to_nearest_even;
}

static bool needsEmulation(Operation *op) {
  if (isa<arith::ScalingExtFOp, arith::ScalingTruncFOp>(op) ||
      (isa<arith::TruncFOp>(op) && cast<arith::TruncFOp>(op).getRoundingmode()))
    return true;
  bool computes = isa<vector::FMAOp, vector::ReductionOp>(op) ||
                  (isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) &&
                   !isa<arith::BitcastOp, arith::ConstantOp, arith::SelectOp>(op));
  return computes && (llvm::any_of(op->getOperandTypes(), isNarrowFloat) ||
                      llvm::any_of(op->getResultTypes(), isNarrowFloat));
}

/// Only a scale's exponent counts, as in the OCP microscaling formats.
static Value scale(Emitter &b, Operation *op) {
  Value factor = op->getOperand(1);
  if (!isa<Float8E8M0FNUType>(getElementTypeOrSelf(factor)))
    factor =
        (Bits(b, convertFloat(b, factor, b.getF32Type(), arith::RoundingMode::toward_zero)) >> 23)
            .as(b.getType<Float8E8M0FNUType>());
  bool isDouble = getElementTypeOrSelf(op->getOperand(0)).isF64() ||
                  getElementTypeOrSelf(op->getResult(0)).isF64();
  Type wide = isDouble ? b.getF64Type() : b.getF32Type();
  Value value = convertFloat(b, op->getOperand(0), wide);
  factor = convertFloat(b, factor, wide);
  return isa<arith::ScalingExtFOp>(op) ? b.createOrFold<arith::MulFOp>(value, factor)
                                       : b.createOrFold<arith::DivFOp>(value, factor);
}

/// To a float that is exact, or that rounds to the op's type as the integer would.
template <typename Op>
static Value convertInteger(Emitter &b, Op op) {
  Bits integer(b, op.getIn());
  auto element = cast<FloatType>(getElementTypeOrSelf(op.getType()));
  bool fitsSingle =
      integer.width() <= 24 || APFloat::semanticsMaxExponent(element.getFloatSemantics()) < 24;
  if (!fitsSingle && isGpu(getTarget(op))) {
    // It may lack f64. Bits that f32 would drop leave a trace in the last one that it keeps.
    Bits sign = std::is_same_v<Op, arith::SIToFPOp> ? integer.shiftRightSigned(integer.width() - 1)
                                                    : integer.like(0);
    Bits excess =
        (integer.like(integer.width() - 23) - (integer ^ sign).countLeadingZeros()).atLeast(0);
    Bits dropped = (integer.like(1) << excess) - 1;
    integer = (integer | ((integer & dropped) + dropped)) >> excess << excess;
    fitsSingle = true;
  }
  if (!fitsSingle && integer.width() > 53) {
    // Bits that f64 would drop leave a trace in the last one that it keeps.
    constexpr uint64_t kDropped = (1 << 11) - 1;
    Bits top = integer.shiftRightSigned(52);
    Bits isSmall = std::is_same_v<Op, arith::SIToFPOp> ? top.is(0) | top.is(-1) : top.is(0);
    integer = ((integer | ((integer & kDropped) + kDropped)) & ~kDropped).unless(isSmall, integer);
  }
  return Op::create(b, withElements(op.getType(), fitsSingle ? b.getF32Type() : b.getF64Type()),
                    Value(integer));
}

/// A subnormal number of a narrow format is a normal f32.
static Value testNormal(Emitter &b, Value value) {
  auto element = cast<FloatType>(getElementTypeOrSelf(value));
  APFloat least = APFloat::getSmallestNormalized(element.getFloatSemantics());
  Value single = convertFloat(b, value, b.getF32Type());
  Bits magnitude(b, math::AbsFOp::create(b, single));
  return (magnitude > std::bit_cast<uint32_t>(least.convertToFloat()) - 1) &
         Bits(b, math::IsFiniteOp::create(b, single));
}

static Value computeInSingles(Emitter &b, Operation *op) {
  Values operands(op->getOperands());
  for (Value &operand : operands)
    if (isNarrowFloat(operand.getType()))
      operand = convertFloat(b, operand, b.getF32Type());
  Operation *wide = b.clone(*op);
  wide->setOperands(operands);
  Value result = wide->getResult(0);
  if (isNarrowFloat(result.getType()))
    result.setType(withElements(result.getType(), b.getF32Type()));
  return result;
}

namespace {
struct EmulateFloats : impl::EmulateFloatsPassBase<EmulateFloats> {
  void runOnOperation() override {
    SmallVector<Operation *> ops;
    getOperation()->walk([&](Operation *op) {
      if (needsEmulation(op))
        ops.push_back(op);
    });
    for (Operation *op : ops) {
      Emitter b(op->getLoc(), op);
      Value result =
          TypeSwitch<Operation *, Value>(op)
              .Case<arith::ExtFOp, arith::TruncFOp>([&](auto cast) { return cast.getIn(); })
              .Case<arith::ScalingExtFOp, arith::ScalingTruncFOp>(
                  [&](auto) { return scale(b, op); })
              .Case<arith::SIToFPOp, arith::UIToFPOp>(
                  [&](auto cast) { return convertInteger(b, cast); })
              .Case([&](math::IsNormalOp test) { return testNormal(b, test.getOperand()); })
              .Default([&](Operation *) { return computeInSingles(b, op); });
      op->getResult(0).replaceAllUsesWith(
          convertFloat(b, result, getElementTypeOrSelf(op->getResult(0)), getRoundingMode(op)));
      op->erase();
    }
  }
};
} // namespace

} // namespace stepwell
