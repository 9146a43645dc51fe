// The `math` dialect, by the C library in double precision.

#include "simulator/Ops/Elementwise.h"
#include "simulator/Ops/Ops.h"

namespace stepwell::sim {

/// What compilers' approximations may be off by, in epsilons of the result. Those of a function
/// that crosses zero are often accurate only in absolute terms there.
constexpr float kApproximated = 8;
constexpr float kNearZero = 4;

namespace {
struct UnaryFunction {
  StringRef name;
  double (*function)(double);
  float relativeError = 0;
  float absoluteError = 0;
};
} // namespace

static constexpr UnaryFunction kUnaryFunctions[] = {
    {"math.absf", std::fabs},
    {"math.ceil", std::ceil},
    {"math.floor", std::floor},
    {"math.round", std::round},
    {"math.roundeven", std::nearbyint},
    {"math.trunc", std::trunc},
    {"math.sqrt", std::sqrt, 1},
    {"math.rsqrt", [](double x) { return 1 / std::sqrt(x); }, kApproximated},
    {"math.cbrt", std::cbrt, kApproximated},
    {"math.exp", std::exp, kApproximated},
    {"math.exp2", std::exp2, kApproximated},
    {"math.cosh", std::cosh, kApproximated},
    {"math.expm1", std::expm1, kApproximated, kNearZero},
    {"math.log", std::log, kApproximated, kNearZero},
    {"math.log2", std::log2, kApproximated, kNearZero},
    {"math.log10", std::log10, kApproximated, kNearZero},
    {"math.log1p", std::log1p, kApproximated, kNearZero},
    {"math.sin", std::sin, kApproximated, kNearZero},
    {"math.cos", std::cos, kApproximated, kNearZero},
    {"math.sincos", std::sin, kApproximated, kNearZero},
    {"math.sincos", std::cos, kApproximated, kNearZero},
    {"math.tan", std::tan, kApproximated, kNearZero},
    {"math.asin", std::asin, kApproximated, kNearZero},
    {"math.acos", std::acos, kApproximated, kNearZero},
    {"math.atan", std::atan, kApproximated, kNearZero},
    {"math.sinh", std::sinh, kApproximated, kNearZero},
    {"math.tanh", std::tanh, kApproximated, kNearZero},
    {"math.asinh", std::asinh, kApproximated, kNearZero},
    {"math.acosh", std::acosh, kApproximated, kNearZero},
    {"math.atanh", std::atanh, kApproximated, kNearZero},
    {"math.erf", std::erf, kApproximated, kNearZero},
    {"math.erfc", std::erfc, kApproximated, kNearZero},
};

template <typename F>
static void addFunction(Rules &rules, StringRef name, F f, float relative = 0, float absolute = 0) {
  rules.addElementwise(name, [=](Operation *, Type type, Type result) {
    // Narrow floats are approximated in f32, so that rounding to them is all their error.
    bool isNarrow = type.getIntOrFloatBitWidth() < 32;
    return floatKernel(type, result, f, isNarrow ? std::min(relative, 1.0F) : relative,
                       isNarrow ? absolute * 0x1p-12F : absolute);
  });
}

template <int Arity, typename F>
static void addIntegerFunction(Rules &rules, StringRef name, F f) {
  rules.addElementwise(
      name, [f](Operation *, Type type, Type) { return integerKernel<Arity>(type, type, f); });
}

template <typename Count>
static void addBitCount(Rules &rules, StringRef name, Count count) {
  addIntegerFunction<1>(rules, name, [count](auto a, auto) {
    std::array<uint64_t, 2> words = {static_cast<uint64_t>(a.u),
                                     static_cast<uint64_t>(a.u >> 32 >> 32)};
    return a.with((APInt(a.width, words).*count)());
  });
}

static Kernel raiseToInteger(Operation *op, Type type, Type) {
  Element base = Element::of(type);
  Element power = Element::in(op->getOperand(1).getType());
  if (power.cells > 1)
    unsupported("an exponent may have at most 64 bits");
  return {[=](size_t count, Cell *out, const Cell *a, const Cell *b, const Cell *) -> const char * {
            for (size_t i = 0; i < count; ++i) {
              double x = base.toDouble(a[i].bits);
              double size = std::pow(std::abs(x), static_cast<double>(power.toSigned(b[i].bits)));
              out[i] = a[i].undefined | b[i].undefined
                           ? base.undefinedCell()
                           : Cell{base.fromDouble(b[i].bits & 1 ? std::copysign(size, x) : size)};
            }
            return nullptr;
          },
          base, kApproximated};
}

void addMathRules(Rules &rules) {
  for (const UnaryFunction &row : kUnaryFunctions)
    addFunction(rules, row.name, row.function, row.relativeError, row.absoluteError);
  using Binary = double (*)(double, double);
  addFunction<Binary>(rules, "math.copysign", std::copysign);
  addFunction<Binary>(rules, "math.powf", std::pow, 2 * kApproximated);
  addFunction<Binary>(rules, "math.atan2", std::atan2, kApproximated, kNearZero);
  addFunction(rules, "math.clampf", [](double x, double low, double high) {
    return std::isnan(x) ? x : std::fmax(std::fmin(x, high), low);
  });
  rules.addElementwise("math.fma", [](Operation *, Type type, Type) {
    // The product of narrower floats is exact in a double.
    Kernel kernel =
        type.isF64()
            ? floatKernel(
                  type, type, [](double a, double b, double c) { return std::fma(a, b, c); }, 1)
            : floatKernel(type, type, [](double a, double b, double c) { return a * b + c; }, 1);
    kernel.unrounded = std::fma;
    return kernel;
  });
  rules.addElementwise("math.fpowi", raiseToInteger);

  using Test = bool (*)(double);
  addFunction<Test>(rules, "math.isnan", std::isnan);
  addFunction<Test>(rules, "math.isinf", std::isinf);
  addFunction<Test>(rules, "math.isfinite", std::isfinite);
  rules.addElementwise("math.isnormal", [](Operation *, Type type, Type result) {
    return floatKernel(type, result, [least = Element::of(type).codec->leastNormal](double x) {
      return std::isfinite(x) && std::abs(x) >= least;
    });
  });

  addBitCount(rules, "math.ctlz", &APInt::countl_zero);
  addBitCount(rules, "math.cttz", &APInt::countr_zero);
  addBitCount(rules, "math.ctpop", &APInt::popcount);
  addIntegerFunction<1>(rules, "math.absi",
                        [](auto a, auto) { return a.with(a.s() < 0 ? -a.u : a.u); });
  addIntegerFunction<2>(rules, "math.ipowi", [](auto a, auto b) {
    if (b.s() < 0 && a.u == 0)
      return a.poisoned("it raises zero to a negative power");
    if (b.s() < 0 && a.s() != 1 && a.s() != -1)
      return a.with(0);
    decltype(a.u) product = 1;
    for (; b.u != 0; b.u >>= 1, a.u *= a.u)
      product *= b.u & 1 ? a.u : 1;
    return a.with(product);
  });
}

} // namespace stepwell::sim
