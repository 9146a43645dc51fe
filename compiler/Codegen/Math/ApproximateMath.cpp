// Replaces math functions by arithmetic, which is several times faster than calls of the C library
// and takes whole vectors:
//   math.exp %x : vector<8xf32>  ->  clamp, round, a polynomial, two multiplications
// What stays a call is taken one lane at a time.

#include "compiler/Codegen/Math/Functions.h"
#include "compiler/Codegen/Math/Passes.h"
#include "compiler/Target/Target.h"
#include "runtime/CpuFeatures.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {
#define GEN_PASS_DEF_APPROXIMATEMATHPASS
#include "compiler/Codegen/Math/Passes.h.inc"

/// Reducing a huge angle takes hundreds of bits of pi, and hardly any program has one. So those
/// lanes go to the C library, behind a branch.
template <typename Op>
static Term ofAnyAngle(Term x, Term (*function)(Term)) {
  TermBuilder &b = x.getBuilder();
  auto callLibrary = [&](Value scalar) {
    return x.with(Op::create(b, x.with(scalar).toFloat(64).get())).toFloat(32).get();
  };
  auto type = dyn_cast<VectorType>(x.get().getType());
  Term usual = function(x);
  Term isHuge = abs(x) > approximate::kLargestAngle;
  Value anyIsHuge =
      type ? vector::ReductionOp::create(b, vector::CombiningKind::OR, isHuge.get()) : isHuge.get();
  auto branch = scf::IfOp::create(b, x.get().getType(), anyIsHuge, /*withElseRegion=*/true);

  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, usual.get());
  b.setInsertionPointToStart(branch.thenBlock());
  if (!type) {
    scf::YieldOp::create(b, callLibrary(x.get()));
    return x.with(branch.getResult(0));
  }
  auto index = [&](int64_t value) -> Value { return arith::ConstantIndexOp::create(b, value); };
  Value first = index(0);
  Value step = index(1);
  auto lanes = scf::ForOp::create(b, first, index(type.getNumElements()), step, x.get());
  scf::YieldOp::create(b, select(isHuge, x.with(lanes.getResult(0)), usual).get());
  b.setInsertionPointToStart(lanes.getBody());
  OpFoldResult lane = lanes.getInductionVar();
  Value result = callLibrary(vector::ExtractOp::create(b, x.get(), lane));
  scf::YieldOp::create(
      b, vector::InsertOp::create(b, result, lanes.getRegionIterArg(0), lane).getResult());
  return x.with(branch.getResult(0));
}

static Term sine(Term x) { return ofAnyAngle<math::SinOp>(x, approximate::sin); }
static Term cosine(Term x) { return ofAnyAngle<math::CosOp>(x, approximate::cos); }
static Term tangent(Term x) { return ofAnyAngle<math::TanOp>(x, approximate::tan); }

static Term power(Term x, Value exponent) {
  if (std::optional<double> constant = approximate::getConstant(exponent))
    if (std::optional<Term> cheap = approximate::powConstant(x, *constant))
      return *cheap;
  Term y = x.with(exponent);
  return y.isFloat() ? approximate::pow(x, y.toFloat(32)) : approximate::powInteger(x, y);
}

/// The op as a function of its first operand in f32. Null if it has no approximation.
static std::function<Term(Term)> findApproximation(Operation *op) {
  auto element = dyn_cast<FloatType>(getElementTypeOrSelf(op->getResult(0)));
  if (!element || element.getWidth() > 32)
    return nullptr;
  return TypeSwitch<Operation *, std::function<Term(Term)>>(op)
      .Case([](math::ExpOp) { return approximate::exp; })
      .Case([](math::Exp2Op) { return approximate::exp2; })
      .Case([](math::ExpM1Op) { return approximate::expm1; })
      .Case([](math::TanhOp) { return approximate::tanh; })
      .Case([](math::ErfOp) { return approximate::erf; })
      .Case([](math::ErfcOp) { return approximate::erfc; })
      .Case([](math::LogOp) { return approximate::log; })
      .Case([](math::Log2Op) { return approximate::log2; })
      .Case([](math::Log10Op) { return approximate::log10; })
      .Case([](math::Log1pOp) { return approximate::log1p; })
      .Case([](math::SinOp) { return sine; })
      .Case([](math::CosOp) { return cosine; })
      .Case([](math::TanOp) { return tangent; })
      .Case<math::PowFOp, math::FPowIOp>(
          [](auto raise) { return [y = raise.getRhs()](Term x) { return power(x, y); }; })
      .Default([](Operation *) { return nullptr; });
}

/// A sigmoid is 1 / (1 + exp(y)), and a SiLU that or -y / (1 + exp(y)). As one function, either is
/// a chain of half the length.
static void approximateLogistic(arith::DivFOp quotient, bool hasFma) {
  auto sum = quotient.getRhs().getDefiningOp<arith::AddFOp>();
  if (!sum || !sum->hasOneUse() || !getElementTypeOrSelf(sum.getType()).isF32())
    return;
  unsigned side = approximate::getConstant(sum.getLhs()) == 1 ? 1 : 0;
  auto exp = sum->getOperand(side).getDefiningOp<math::ExpOp>();
  if (!exp || !exp->hasOneUse() || approximate::getConstant(sum->getOperand(1 - side)) != 1)
    return;
  Value above = quotient.getLhs();
  auto negation = exp.getOperand().getDefiningOp<arith::NegFOp>();
  bool isSilu = negation && negation.getOperand() == above;
  if (!isSilu && approximate::getConstant(above) != 1)
    return;
  TermBuilder b(quotient, hasFma);
  Term result = approximate::logistic(Term(b, exp.getOperand()));
  quotient.replaceAllUsesWith((isSilu ? result * Term(b, above) : result).get());
  for (Operation *op : std::initializer_list<Operation *>{quotient, sum, exp})
    op->erase();
}

/// Whether the op's lowering takes only scalars. LLVM splits the vectors of its own intrinsics.
static bool needsScalars(Operation *op) {
  return isa<math::AcoshOp, math::AsinhOp, math::AtanhOp, math::CbrtOp, math::ErfOp, math::ErfcOp,
             math::ExpM1Op, math::Log1pOp, math::FPowIOp, math::IPowIOp>(op);
}

static Value unroll(TermBuilder &b, Operation *op, VectorType type) {
  SmallVector<Value> lanes;
  for (int64_t lane : llvm::seq(type.getNumElements())) {
    Operation *scalar = op->clone();
    for (OpOperand &operand : scalar->getOpOperands())
      operand.set(vector::ExtractOp::create(b, operand.get(), lane));
    scalar->getResult(0).setType(type.getElementType());
    lanes.push_back(b.insert(scalar)->getResult(0));
  }
  return vector::FromElementsOp::create(b, type, lanes);
}

/// AMD and NVIDIA have an instruction for this one, which flushes subnormal results.
static bool isLeftToTheChip(Operation *op, sw::TargetAttr target) {
  auto power = dyn_cast<math::Exp2Op>(op);
  return power && power.getType().isF32() && power.getFastmath() == arith::FastMathFlags::afn &&
         isLlvmGpu(getFamily(target));
}

namespace {
struct ApproximateMath : impl::ApproximateMathPassBase<ApproximateMath> {
  void runOnOperation() override {
    sw::TargetAttr target = getTarget(getOperation());
    bool hasFma = target && (isGpu(target) || target.getArchitecture() != StringRef(kArchX86) ||
                             llvm::is_contained(getFeatures(target), "fma"));
    IRRewriter rewriter(&getContext());
    getOperation()->walk([&](math::SincosOp op) {
      TermBuilder b(op, hasFma);
      rewriter.replaceOp(op, ValueRange{math::SinOp::create(b, op.getOperand()),
                                        math::CosOp::create(b, op.getOperand())});
    });
    getOperation()->walk([&](arith::DivFOp op) { approximateLogistic(op, hasFma); });
    getOperation()->walk([&](Operation *op) {
      if (!isa_and_nonnull<math::MathDialect>(op->getDialect()) || isLeftToTheChip(op, target))
        return;
      TermBuilder b(op, hasFma);
      Type type = op->getResult(0).getType();
      if (std::function<Term(Term)> function = findApproximation(op)) {
        Term x(b, op->getOperand(0));
        rewriter.replaceOp(op, function(x.toFloat(32)).to(x.getElementType()).get());
      } else if (isa<VectorType>(type) && needsScalars(op)) {
        rewriter.replaceOp(op, unroll(b, op, cast<VectorType>(type)));
      }
    });
  }
};
} // namespace
} // namespace stepwell
