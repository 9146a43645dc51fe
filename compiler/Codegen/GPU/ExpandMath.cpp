// A GPU's own functions promise few digits, and it has none for f64. So those that
// `codegen-approximate-math` would leave to the C library, or compute in f64, become series here.

#include "compiler/Codegen/GPU/Launches.h"
#include "compiler/Codegen/Math/Functions.h"
#include "compiler/Codegen/Math/Series.h"
#include "compiler/Codegen/Passes.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

namespace stepwell {

#define GEN_PASS_DEF_EXPANDGPUMATHPASS
#include "compiler/Codegen/Passes.h.inc"

using Expansion = std::function<Term(Term)>;

static Term raiseTo(Term x, Value exponent) {
  if (std::optional<double> constant = approximate::getConstant(exponent))
    if (std::optional<Term> cheap = approximate::powConstant(x, *constant))
      return *cheap;
  Term y = x.with(exponent);
  if (y.isFloat())
    return series::pow(x, y.to(x.getElementType()));
  Term magnitude = series::pow(abs(x), y.to(x.getElementType()));
  return select((y & 1) != 0, apply<math::CopySignOp>(magnitude, x), magnitude);
}

static Expansion findForDouble(Operation *op) {
  auto logTimes = [](double factor) { return [=](Term x) { return series::log(x) * factor; }; };
  return TypeSwitch<Operation *, Expansion>(op)
      .Case([](math::ExpOp) { return series::exp; })
      .Case([](math::Exp2Op) { return series::exp2; })
      .Case([](math::ExpM1Op) { return series::expm1; })
      .Case([](math::TanhOp) { return series::tanh; })
      .Case([](math::ErfOp) { return series::erf; })
      .Case([](math::ErfcOp) { return series::erfc; })
      .Case([](math::LogOp) { return series::log; })
      .Case([](math::Log1pOp) { return series::log1p; })
      .Case([&](math::Log2Op) { return logTimes(std::numbers::log2e); })
      .Case([&](math::Log10Op) { return logTimes(std::numbers::log10e); })
      .Default([](Operation *) { return nullptr; });
}

static Expansion findExpansion(Operation *op) {
  return TypeSwitch<Operation *, Expansion>(op)
      .Case([](math::SinOp) { return series::sin; })
      .Case([](math::CosOp) { return series::cos; })
      .Case([](math::TanOp) { return series::tan; })
      .Case([](math::AsinOp) { return series::asin; })
      .Case([](math::AcosOp) { return series::acos; })
      .Case([](math::AtanOp) { return series::atan; })
      .Case([](math::SinhOp) { return series::sinh; })
      .Case([](math::CoshOp) { return series::cosh; })
      .Case([](math::AsinhOp) { return series::asinh; })
      .Case([](math::AcoshOp) { return series::acosh; })
      .Case([](math::AtanhOp) { return series::atanh; })
      .Case([](math::CbrtOp) { return series::cbrt; })
      .Case([](math::Atan2Op angle) {
        return [x = angle.getRhs()](Term y) {
          return series::atan2(y, y.with(x).to(y.getElementType()));
        };
      })
      .Case<math::PowFOp, math::FPowIOp>(
          [](auto raise) { return [y = raise.getRhs()](Term x) { return raiseTo(x, y); }; })
      .Default([](Operation *other) {
        return other->getResult(0).getType().isF64() ? findForDouble(other) : nullptr;
      });
}

static Values expandFunction(Emitter &at, Operation *op) {
  if (!isa<math::MathDialect>(op->getDialect()))
    return {};
  if (auto both = dyn_cast<math::SincosOp>(op))
    return {math::SinOp::create(at, both.getOperand()), math::CosOp::create(at, both.getOperand())};
  Expansion function = findExpansion(op);
  if (!function)
    return {};
  TermBuilder b(op, /*hasFma=*/true);
  Term x(b, op->getOperand(0));
  return {function(x.toFloat(std::max(x.getWidth(), 32U))).to(x.getElementType()).get()};
}

namespace {

struct ExpandGpuMath : impl::ExpandGpuMathPassBase<ExpandGpuMath> {
  void runOnOperation() override {
    for (gpu::LaunchOp launch : getLaunches(getOperation()))
      expandOps(launch, expandFunction);
  }
};

} // namespace
} // namespace stepwell
