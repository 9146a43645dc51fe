// The ops of `arith` on floats. Each is computed as a double and rounded once. For the four basic
// operations that is exact in every narrower type, since a double has over twice their digits.

#include "simulator/Ops/Elementwise.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace stepwell::sim {

template <typename F>
static void addFloat(Rules &rules, StringRef name, F f, float relativeError = 0) {
  rules.addElementwise(name, [=](Operation *, Type type, Type result) {
    return floatKernel(type, result, f, relativeError);
  });
}

template <typename F>
static void addSum(Rules &rules, StringRef name, F) {
  rules.addElementwise(name, [](Operation *, Type type, Type) {
    Kernel kernel = floatKernel(type, type, F(), 1);
    kernel.unrounded = [](double a, double b, double) { return F()(a, b); };
    return kernel;
  });
}

/// -0 is less than 0. Neither is NaN.
static bool isBelow(double a, double b) { return a < b || (a == b && std::signbit(a)); }

static Kernel compareFloats(Operation *op, Type type, Type result) {
  StringRef predicate = stringifyEnum(cast<arith::CmpFOp>(op).getPredicate());
  StringRef relation = predicate.drop_front();
  bool whenOrdered = predicate == "true" || predicate == "ord";
  bool whenLess = whenOrdered || llvm::is_contained<StringRef>({"lt", "le", "ne"}, relation);
  bool whenGreater = whenOrdered || llvm::is_contained<StringRef>({"gt", "ge", "ne"}, relation);
  bool whenEqual = whenOrdered || llvm::is_contained<StringRef>({"eq", "le", "ge"}, relation);
  bool whenNan = predicate == "true" || predicate.starts_with("u");
  return floatKernel(type, result, [=](double a, double b) {
    return a < b ? whenLess : a > b ? whenGreater : a == b ? whenEqual : whenNan;
  });
}

static llvm::RoundingMode getRoundingMode(Operation *op) {
  auto rounds = dyn_cast_if_present<arith::ArithRoundingModeInterface>(op);
  arith::RoundingModeAttr mode = rounds ? rounds.getRoundingModeAttr() : nullptr;
  switch (mode ? mode.getValue() : arith::RoundingMode::to_nearest_even) {
  case arith::RoundingMode::downward:
    return llvm::RoundingMode::TowardNegative;
  case arith::RoundingMode::upward:
    return llvm::RoundingMode::TowardPositive;
  case arith::RoundingMode::toward_zero:
    return llvm::RoundingMode::TowardZero;
  case arith::RoundingMode::to_nearest_away:
    return llvm::RoundingMode::NearestTiesToAway;
  default:
    return llvm::RoundingMode::NearestTiesToEven;
  }
}

/// Of a scale, only the exponent counts.
static double getScale(const Element &element, uint64_t bits) {
  double scale = std::abs(element.toDouble(bits));
  return std::isfinite(scale) && scale < 0x1p128 ? std::ldexp(1, std::max(std::ilogb(scale), -127))
                                                 : NAN;
}

/// Truncates or extends, after multiplying by a scale to the power of `direction`.
static Kernel convertFloats(Operation *op, Type operand, Type result, int direction) {
  llvm::RoundingMode mode = getRoundingMode(op);
  if (direction == 0 && mode == llvm::RoundingMode::NearestTiesToEven)
    return floatKernel(operand, result, [](double a) { return a; });
  Element to = Element::of(result);
  return {[=, from = Element::of(operand), scale = Element::in(op->getOperands().back().getType())](
              size_t count, Cell *out, const Cell *a, const Cell *b, const Cell *) -> const char * {
            for (size_t i = 0; i < count; ++i) {
              double value = from.toDouble(a[i].bits);
              if (direction != 0)
                value *= std::pow(getScale(scale, b[i].bits), direction);
              out[i] = a[i].undefined || (direction != 0 && b[i].undefined)
                           ? to.undefinedCell()
                           : Cell{to.codec->encode(value, mode)};
            }
            return nullptr;
          },
          to};
}

static Kernel integerToFloat(Type operand, Type result, bool isSigned) {
  return integerKernel<1>(operand, result, [isSigned, to = Element::of(result)](auto a, auto) {
    bool isNegative = isSigned && a.s() < 0;
    auto magnitude = isNegative ? -static_cast<decltype(a.u)>(a.s()) : a.u;
    // For a type that rounds again, bits that a double would drop leave a trace in its last one.
    int dropped = 0;
    for (; to.bits < 64 && magnitude >> 53 != 0; ++dropped)
      magnitude = magnitude >> 1 | (magnitude & 1);
    auto value = static_cast<double>(magnitude);
    value = dropped ? std::ldexp(value, dropped) : value;
    return a.with(to.fromDouble(isNegative ? -value : value));
  });
}

static Kernel floatToInteger(Type operand, Type result, bool isSigned) {
  double end = std::ldexp(1, static_cast<int>(getIntegerWidth(result)) - (isSigned ? 1 : 0));
  return integerKernel<1>(operand, result, [=, from = Element::of(operand)](auto a, auto) {
    double value = std::trunc(from.toDouble(a.u));
    if (!(value >= (isSigned ? -end : 0) && value < end))
      return a.poisoned("the integer type cannot hold this float");
    auto magnitude = static_cast<decltype(a.u)>(std::abs(value));
    return a.with(value < 0 ? -magnitude : magnitude);
  });
}

void addArithFloatRules(Rules &rules) {
  addSum(rules, "arith.addf", [](double a, double b) { return a + b; });
  addSum(rules, "arith.subf", [](double a, double b) { return a - b; });
  addFloat(rules, "arith.mulf", [](double a, double b) { return a * b; }, 1);
  addFloat(rules, "arith.divf", [](double a, double b) { return a / b; }, 2);
  addFloat(rules, "arith.remf", [](double a, double b) { return std::fmod(a, b); });
  addFloat(rules, "arith.negf", [](double a) { return -a; });
  addFloat(rules, "arith.maximumf", [](double a, double b) {
    return std::isunordered(a, b) ? a + b : isBelow(a, b) ? b : a;
  });
  addFloat(rules, "arith.minimumf", [](double a, double b) {
    return std::isunordered(a, b) ? a + b : isBelow(a, b) ? a : b;
  });
  addFloat(rules, "arith.maxnumf",
           [](double a, double b) { return std::isnan(a) || isBelow(a, b) ? b : a; });
  addFloat(rules, "arith.minnumf",
           [](double a, double b) { return std::isnan(b) || isBelow(a, b) ? a : b; });
  rules.addElementwise("arith.cmpf", compareFloats);

  for (auto [name, direction] : {std::pair{"arith.extf", 0},
                                 {"arith.truncf", 0},
                                 {"arith.scaling_extf", 1},
                                 {"arith.scaling_truncf", -1}})
    rules.addElementwise(name, [direction](Operation *op, Type from, Type to) {
      return convertFloats(op, from, to, direction);
    });
  for (bool isSigned : {true, false}) {
    rules.addElementwise(
        isSigned ? "arith.sitofp" : "arith.uitofp",
        [=](Operation *, Type from, Type to) { return integerToFloat(from, to, isSigned); });
    rules.addElementwise(
        isSigned ? "arith.fptosi" : "arith.fptoui",
        [=](Operation *, Type from, Type to) { return floatToInteger(from, to, isSigned); });
  }
}

} // namespace stepwell::sim
