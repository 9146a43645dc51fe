// Spells out the ops that a GPU lacks, or has with looser promises than `arith` and `math` make:
//   arith.maximumf %x, %y  ->  a comparison, and selects for NaN and for the two zeros

#include "compiler/Codegen/GPU/Launches.h"
#include "compiler/Codegen/Passes.h"
#include "compiler/Dialect/Term.h"
#include "compiler/Narrow/Bits.h"
#include "compiler/Narrow/FloatConversions.h"
#include "compiler/Target/Target.h"

#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {

#define GEN_PASS_DEF_SIMPLIFYGPUOPSPASS
#include "compiler/Codegen/Passes.h.inc"

static Values emitWhile(Emitter &b, ValueRange initial, function_ref<Value(ValueRange)> test,
                        function_ref<Values(ValueRange)> body) {
  auto loop = scf::WhileOp::create(b, initial.getTypes(), initial, nullptr, nullptr);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBeforeBody());
  scf::ConditionOp::create(b, test(loop.getBeforeArguments()), loop.getBeforeArguments());
  b.setInsertionPointToStart(loop.getAfterBody());
  scf::YieldOp::create(b, body(loop.getAfterArguments()));
  return loop.getResults();
}

/// A loop of the program's own may count in a type that has to be split. The counter comes last.
static Values countByHand(Emitter &b, scf::ForOp loop) {
  Values initial(loop.getInitArgs());
  initial.push_back(loop.getLowerBound());
  auto isBefore = loop.getUnsignedCmp() ? arith::CmpIPredicate::ult : arith::CmpIPredicate::slt;
  return emitWhile(
      b, initial,
      [&](ValueRange state) {
        return arith::CmpIOp::create(b, isBefore, state.back(), loop.getUpperBound());
      },
      [&](ValueRange state) {
        IRMapping mapping;
        mapping.map(loop.getRegionIterArgs(), state);
        mapping.map(loop.getInductionVar(), state.back());
        for (Operation &op : loop.getBody()->without_terminator())
          b.clone(op, mapping);
        Values next(llvm::map_range(loop.getYieldedValues(),
                                    [&](Value x) { return mapping.lookupOrDefault(x); }));
        next.push_back(Bits(b, state.back()) + Bits(b, loop.getStep()));
        return next;
      });
}

//===--- Floats -------------------------------------------------------------------------------===//

static Term joinSign(Term magnitude, Term sign) {
  return (abs(magnitude).reinterpret() | (sign.reinterpret() ^ abs(sign).reinterpret()))
      .reinterpret();
}

static Term pickExtreme(Term x, Term y, bool isMaximum, bool keepsNan) {
  Term isBetter = isMaximum ? x > y : x < y;
  if (!keepsNan)
    return select(isBetter | (y != y), x, y);
  Term ofZeros = isMaximum ? x.reinterpret() & y.reinterpret() : x.reinterpret() | y.reinterpret();
  return select(isBetter | (x != x), x, select(x == y, ofZeros.reinterpret(), y));
}

static double getLeastNormal(Term x) { return x.getWidth() == 64 ? 0x1p-1022 : 0x1p-126; }

/// Exact, by long division: each step takes off the divisor at the remainder's exponent.
static Term takeRemainder(Term x, Term y) {
  Term divisor = abs(y);
  Term isRegular =
      (abs(x) < HUGE_VAL) & ((divisor > getLeastNormal(y)) | (divisor == getLeastNormal(y)));
  double fractionMask = x.getWidth() == 64 ? 0x1p52 - 1 : 0x1p23 - 1;
  auto test = [&](ValueRange state) {
    Term rest = x.with(state[0]);
    return (isRegular & ((rest > divisor) | (rest == divisor))).get();
  };
  auto step = [&](ValueRange state) {
    Term rest = x.with(state[0]);
    Term scaled =
        ((rest.reinterpret() & (-fractionMask - 1)) | (divisor.reinterpret() & fractionMask))
            .reinterpret();
    return Values{(rest - select(scaled > rest, scaled * 0.5, scaled)).get()};
  };
  Term rest = x.with(emitWhile(x.getBuilder(), abs(x).get(), test, step).front());
  return select(isRegular, joinSign(rest, x), NAN);
}

static std::optional<Term> simplifyFloats(Operation *op, TermBuilder &b) {
  Term x(b, op->getOperand(0));
  Term y(b, op->getOperands().back());
  auto whole = [&] { return apply<math::FloorOp>(abs(x)); };
  return TypeSwitch<Operation *, std::optional<Term>>(op)
      .Case<arith::MaximumFOp, arith::MinimumFOp, arith::MaxNumFOp, arith::MinNumFOp>([&](auto) {
        return pickExtreme(x, y, isa<arith::MaximumFOp, arith::MaxNumFOp>(op),
                           isa<arith::MaximumFOp, arith::MinimumFOp>(op));
      })
      .Case([&](math::ClampFOp clamp) {
        return apply<arith::MaximumFOp>(apply<arith::MinimumFOp>(x, x.with(clamp.getMax())),
                                        x.with(clamp.getMin()));
      })
      .Case([&](arith::RemFOp) { return takeRemainder(x, y); })
      .Case([&](math::CopySignOp) { return joinSign(x, y); })
      .Case([&](math::RsqrtOp) { return 1 / sqrt(x); })
      .Case([&](math::TruncOp) { return joinSign(whole(), x); })
      .Case([&](math::RoundOp) {
        return joinSign(select(abs(x) - whole() < 0.5, whole(), whole() + 1), x);
      })
      .Case([&](math::IsNaNOp) { return x != x; })
      .Case([&](math::IsInfOp) { return abs(x) == HUGE_VAL; })
      .Case([&](math::IsFiniteOp) { return abs(x) < HUGE_VAL; })
      .Case([&](math::IsNormalOp) {
        return (abs(x) < HUGE_VAL) & ((abs(x) > getLeastNormal(x)) | (abs(x) == getLeastNormal(x)));
      })
      // Vulkan leaves the rounding of this one to the chip.
      .Case([&](arith::TruncFOp narrow) -> std::optional<Term> {
        if (!narrow.getType().isF16())
          return std::nullopt;
        return x.with(roundByHand(b, x.get(), narrow.getType()));
      })
      .Default(std::nullopt);
}

//===--- Integers -----------------------------------------------------------------------------===//

static Value raiseInteger(Emitter &b, Bits base, Bits exponent) {
  Values state = emitWhile(
      b, Values{base.like(1), base, exponent},
      [&](ValueRange now) { return Bits(b, now[2]).is(0) ^ 1; },
      [&](ValueRange now) {
        Bits result(b, now[0]);
        Bits square(b, now[1]);
        Bits rest(b, now[2]);
        return Values{result.unless(rest.resize(1), result * square), square * square, rest >> 1};
      });
  // A negative power rounds to zero, unless the base is 1 or -1.
  return Bits(b, state[0]).unless((exponent < 0) & ((base.is(1) | base.is(-1)) ^ 1), 0);
}

static Values multiplyWide(Emitter &b, Operation *op) {
  auto type = cast<IntegerType>(op->getOperand(0).getType());
  auto extend = [&](Value x) -> Bits {
    Type wide = b.getIntegerType(2 * type.getWidth());
    return {b, isa<arith::MulSIExtendedOp>(op) ? b.createOrFold<arith::ExtSIOp>(wide, x)
                                               : Bits(b, x).as(wide)};
  };
  Bits product = extend(op->getOperand(0)) * extend(op->getOperand(1));
  return {product.as(type), (product >> type.getWidth()).as(type)};
}

/// Conditions can only be combined, chosen and converted.
static bool computesWithConditions(Operation *op) {
  return op->getOperand(0).getType().isInteger(1) && isa<arith::ArithDialect>(op->getDialect()) &&
         op->getNumOperands() == 2 && op->getNumResults() == 1 &&
         !isa<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op);
}

static Value computeInBytes(Emitter &b, Operation *op) {
  Operation *wide = op->clone();
  // Both orders of 0 and 1 survive an extension by the sign, but a shift's count does not.
  for (OpOperand &operand : wide->getOpOperands())
    operand.set(isa<arith::ShLIOp, arith::ShRSIOp, arith::ShRUIOp>(op)
                    ? Bits(b, operand.get()).resize(8)
                    : b.createOrFold<arith::ExtSIOp>(b.getI8Type(), operand.get()));
  if (!isa<arith::CmpIOp>(op))
    wide->getResult(0).setType(b.getI8Type());
  return Bits(b, b.insert(wide)->getResult(0)).resize(1);
}

static Values simplifyIntegers(Emitter &b, Operation *op) {
  if (computesWithConditions(op))
    return {computeInBytes(b, op)};
  Bits x(b, op->getOperand(0));
  Bits y(b, op->getOperands().back());
  return TypeSwitch<Operation *, Values>(op)
      .Case([&](math::AbsIOp) { return Values{x.unless(x < 0, x.like(0) - x)}; })
      .Case([&](math::CtPopOp) { return Values{x.countOnes()}; })
      .Case([&](math::CountLeadingZerosOp) { return Values{x.countLeadingZeros()}; })
      .Case([&](math::CountTrailingZerosOp) {
        return Values{((x ^ (x - 1)) ^ (x & (x ^ (x - 1)))).countOnes()};
      })
      .Case([&](math::IPowIOp) { return Values{raiseInteger(b, x, y)}; })
      .Case<arith::MulSIExtendedOp, arith::MulUIExtendedOp>(
          [&](auto) { return multiplyWide(b, op); })
      .Case([&](arith::AddUIExtendedOp) { return Values{x + y, (x + y).isBelow(x)}; })
      .Default(Values());
}

/// Whether AMD's and NVIDIA's own instructions keep all the promises of this op.
static bool isExactInLlvm(Operation *op) {
  return isa<arith::MaxNumFOp, arith::MinNumFOp, arith::TruncFOp, math::CopySignOp>(op);
}

static Values simplify(Emitter &b, Operation *op) {
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return loop.getInductionVar().getType().isIndex() ? Values() : countByHand(b, loop);
  if (auto poison = dyn_cast<ub::PoisonOp>(op))
    return {arith::ConstantOp::create(b, b.getZeroAttr(poison.getType()))};
  if (op->getNumOperands() == 0)
    return {};
  Type type = op->getOperand(0).getType();
  if (isa<IntegerType>(type) && isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) &&
      !isa<arith::SelectOp>(op))
    return simplifyIntegers(b, op);
  TermBuilder terms(op);
  std::optional<Term> result = isa<FloatType>(type) ? simplifyFloats(op, terms) : std::nullopt;
  return result ? Values{result->get()} : Values();
}

namespace {

struct SimplifyGpuOps : impl::SimplifyGpuOpsPassBase<SimplifyGpuOps> {
  void runOnOperation() override {
    for (gpu::LaunchOp launch : getLaunches(getOperation())) {
      RewritePatternSet patterns(&getContext());
      arith::populateCeilFloorDivExpandOpsPatterns(patterns);
      walkAndApplyPatterns(launch, std::move(patterns));
      bool usesLlvm = isLlvmGpu(getFamily(getTarget(launch)));
      expandOps(launch, [&](Emitter &b, Operation *op) {
        return usesLlvm && isExactInLlvm(op) ? Values() : simplify(b, op);
      });
    }
  }
};

} // namespace
} // namespace stepwell
