// Ops that compute each element from those at the same place in their inputs.

#include "compiler/Input/Onnx/Importer.h"

#include <numeric>

namespace stepwell::from_onnx {

static void checkAlike(Importer &l, ArrayRef<Tensor> inputs) {
  for (const Tensor &x : inputs)
    l.expect(x.getElementType() == inputs.front().getElementType(),
             "its inputs' element types differ");
}

/// In at least f32.
static void addUnary(Rules &rules, StringRef op, std::function<Term(Importer &, Term)> body) {
  rules.add(op, [body](Importer &l) {
    return l.mapWide(l.input(0), [&](Terms e) { return body(l, e[0]); });
  });
}

template <typename Op>
static void addMath(Rules &rules, StringRef op) {
  addUnary(rules, op, [](Importer &, Term x) { return apply<Op>(x); });
}

enum class Takes : uint8_t { Numbers, Integers };

/// On the inputs' own type. More than two are combined from the left.
static void addBinary(Rules &rules, StringRef op, std::function<Term(Term, Term, bool)> body,
                      Takes takes = Takes::Numbers) {
  rules.add(op, [body, takes](Importer &l) {
    Tensors inputs = l.allInputs();
    checkAlike(l, inputs);
    l.expect(takes == Takes::Numbers || !inputs[0].isFloat(), "it needs integers");
    return l.map(inputs, inputs[0].getElementType(), [&](Terms e) {
      Term result = e[0];
      for (Term next : e.drop_front())
        result = body(result, next, inputs[0].isUnsigned);
      return result;
    });
  });
}

static void addComparison(Rules &rules, StringRef op, std::function<Term(Term, Term, bool)> body) {
  rules.add(op, [body](Importer &l) {
    Tensors inputs = {l.input(0), l.input(1)};
    checkAlike(l, inputs);
    return l.map(inputs, l.b.getI1Type(),
                 [&](Terms e) { return body(e[0], e[1], inputs[0].isUnsigned); });
  });
}

static Term divide(Term x, Term y, bool isUnsigned) {
  if (x.isFloat())
    return x / y;
  return isUnsigned ? apply<arith::DivUIOp>(x, y) : apply<arith::DivSIOp>(x, y);
}

static Tensor lowerMod(Importer &l) {
  Tensors inputs = {l.input(0), l.input(1)};
  checkAlike(l, inputs);
  bool truncates = l.getInteger("fmod", 0) != 0;
  return l.map(inputs, inputs[0].getElementType(), [&](Terms e) {
    if (inputs[0].isUnsigned)
      return apply<arith::RemUIOp>(e[0], e[1]);
    Term rest =
        e[0].isFloat() ? apply<arith::RemFOp>(e[0], e[1]) : apply<arith::RemSIOp>(e[0], e[1]);
    if (truncates)
      return rest;
    Term floored = select((rest != 0) & ((rest < 0) ^ (e[1] < 0)), rest + e[1], rest);
    return rest.isFloat() ? apply<math::CopySignOp>(floored, e[1]) : floored;
  });
}

static Tensor lowerPow(Importer &l) {
  Tensor x = l.input(0);
  Tensor y = l.input(1);
  if (x.isFloat() || y.isFloat())
    return l.mapWide({x, y}, [](Terms e) { return apply<math::PowFOp>(e[0], e[1]); });
  return l.map({x, y}, x.getElementType(), [&](Terms e) {
    Type wide = l.b.getI64Type();
    return apply<math::IPowIOp>(e[0].to(wide, x.isUnsigned), e[1].to(wide, y.isUnsigned))
        .to(x.getElementType());
  });
}

static Tensor lowerShift(Importer &l) {
  Tensors inputs = {l.input(0), l.input(1)};
  checkAlike(l, inputs);
  l.expect(!inputs[0].isFloat(), "it needs integers");
  bool goesLeft = l.getChoice("direction", {"LEFT", "RIGHT"}) == "LEFT";
  return l.map(inputs, inputs[0].getElementType(), [&](Terms e) {
    Term fits = less(e[1], e[0].getWidth(), /*isUnsigned=*/true);
    Term count = select(fits, e[1], e[0].getWidth() - 1);
    if (!goesLeft && !inputs[0].isUnsigned)
      return e[0] >> count;
    return select(fits, goesLeft ? e[0] << count : apply<arith::ShRUIOp>(e[0], count), 0);
  });
}

static Tensor lowerClip(Importer &l) {
  Tensor x = l.input(0);
  auto getBound = [&](StringRef name, size_t input) -> std::optional<Term> {
    if (l.find(name))
      return l.constant(x.getElementType(), l.getFloat(name));
    if (!l.has(input))
      return std::nullopt;
    checkAlike(l, {x, l.input(input)});
    return l.scalar(l.input(input));
  };
  std::optional<Term> low = getBound("min", 1);
  std::optional<Term> high = getBound("max", 2);
  return l.map(x, x.getElementType(), [&](Terms e) {
    Term raised = low ? maximum(e[0], *low, x.isUnsigned) : e[0];
    return high ? minimum(raised, *high, x.isUnsigned) : raised;
  });
}

static Tensors lowerDropout(Importer &l) {
  l.ignore({"ratio", "seed"});
  Tensor x = l.input(0);
  Condition isRandom =
      l.has(2) ? Condition(l.b, l.scalar(l.input(2)).to(l.b.getI1Type()).get()) : false;
  if (l.has(1))
    isRandom = isRandom & Condition(l.b, (l.scalar(l.input(1)) != 0).get());
  l.check(~isRandom, "training mode is not supported");
  return {x, l.filled(x.sizes,
                      l.constant(l.getOpset() < 10 ? x.getElementType() : l.b.getI1Type(), 1))};
}

static Term softplus(Term x) { return maximum(x, 0) + apply<math::Log1pOp>(exp(-abs(x))); }

static Term hardSigmoid(Term x, double alpha, double beta) { return clamp(x * alpha + beta, 0, 1); }

static bool usesTanh(Importer &l) { return l.getChoice("approximate", {"none", "tanh"}) == "tanh"; }

static void addActivations(Rules &rules) {
  addUnary(rules, "Sigmoid", [](Importer &, Term x) { return sigmoid(x); });
  addUnary(rules, "Softplus", [](Importer &, Term x) { return softplus(x); });
  addUnary(rules, "Softsign", [](Importer &, Term x) { return x / (1 + abs(x)); });
  addUnary(rules, "Mish", [](Importer &, Term x) { return x * tanh(softplus(x)); });
  addUnary(rules, "HardSwish", [](Importer &, Term x) { return x * hardSigmoid(x, 1.0 / 6, 0.5); });
  addUnary(rules, "HardSigmoid", [](Importer &l, Term x) {
    return hardSigmoid(x, l.getFloat("alpha", 0.2), l.getFloat("beta", 0.5));
  });
  addUnary(rules, "LeakyRelu",
           [](Importer &l, Term x) { return select(x < 0, x * l.getFloat("alpha", 0.01), x); });
  addUnary(rules, "ThresholdedRelu",
           [](Importer &l, Term x) { return select(x > l.getFloat("alpha", 1), x, 0); });
  addUnary(rules, "Elu", [](Importer &l, Term x) {
    return select(x < 0, apply<math::ExpM1Op>(x) * l.getFloat("alpha", 1), x);
  });
  addUnary(rules, "Celu", [](Importer &l, Term x) {
    double alpha = l.getFloat("alpha", 1);
    return maximum(x, 0) + minimum(apply<math::ExpM1Op>(x / alpha) * alpha, 0);
  });
  addUnary(rules, "Selu", [](Importer &l, Term x) {
    Term below = apply<math::ExpM1Op>(x) * l.getFloat("alpha", 1.67326319217681884765625);
    return select(x > 0, x, below) * l.getFloat("gamma", 1.05070102214813232421875);
  });
  addUnary(rules, "Shrink", [](Importer &l, Term x) {
    double bias = l.getFloat("bias", 0);
    double limit = l.getFloat("lambd", 0.5);
    return select(x < -limit, x + bias, select(x > limit, x - bias, 0));
  });
  addUnary(rules, "Swish",
           [](Importer &l, Term x) { return x * sigmoid(x * l.getFloat("alpha", 1)); });
  addUnary(rules, "com.microsoft.QuickGelu",
           [](Importer &l, Term x) { return x * sigmoid(x * l.getFloat("alpha", 1.702)); });
  addUnary(rules, "Gelu", [](Importer &l, Term x) { return gelu(x, usesTanh(l)); });
  for (auto [op, isFast] : {std::pair("Gelu", false), {"BiasGelu", false}, {"FastGelu", true}})
    rules.add(std::string("com.microsoft.") + op, [isFast](Importer &l) {
      Tensors inputs = {l.input(0)};
      if (l.has(1))
        inputs.push_back(l.input(1));
      return l.mapWide(inputs,
                       [&](Terms e) { return gelu(e.size() > 1 ? e[0] + e[1] : e[0], isFast); });
    });
  rules.add("GeGLU", [](Importer &l) {
    return l.mapWide({l.input(0), l.input(1)},
                     [&](Terms e) { return gelu(e[0], usesTanh(l)) * e[1]; });
  });
  rules.add("SwiGLU", [](Importer &l) {
    return l.mapWide({l.input(0), l.input(1)},
                     [&](Terms e) { return e[0] * sigmoid(e[0] * l.getFloat("alpha", 1)) * e[1]; });
  });
  addBinary(rules, "PRelu", [](Term x, Term slope, bool isUnsigned) {
    return select(less(x, 0, isUnsigned), x * slope, x);
  });
}

static void addFunctions(Rules &rules) {
  addMath<math::AcosOp>(rules, "Acos");
  addMath<math::AcoshOp>(rules, "Acosh");
  addMath<math::AsinOp>(rules, "Asin");
  addMath<math::AsinhOp>(rules, "Asinh");
  addMath<math::AtanOp>(rules, "Atan");
  addMath<math::AtanhOp>(rules, "Atanh");
  addMath<math::CeilOp>(rules, "Ceil");
  addMath<math::CosOp>(rules, "Cos");
  addMath<math::CoshOp>(rules, "Cosh");
  addMath<math::ErfOp>(rules, "Erf");
  addMath<math::ExpOp>(rules, "Exp");
  addMath<math::ExpM1Op>(rules, "Expm1");
  addMath<math::FloorOp>(rules, "Floor");
  addMath<math::LogOp>(rules, "Log");
  addMath<math::Log1pOp>(rules, "Log1p");
  addMath<math::RoundEvenOp>(rules, "Round");
  addMath<math::SinOp>(rules, "Sin");
  addMath<math::SinhOp>(rules, "Sinh");
  addMath<math::SqrtOp>(rules, "Sqrt");
  addMath<math::TanOp>(rules, "Tan");
  addMath<math::TanhOp>(rules, "Tanh");
  addUnary(rules, "Reciprocal", [](Importer &, Term x) { return 1 / x; });
}

/// Those that take integers as they are.
static void addExactUnaries(Rules &rules) {
  auto add = [&](StringRef op, Term (*body)(Term, bool)) {
    rules.add(op, [body](Importer &l) {
      Tensor x = l.input(0);
      return l.map(x, x.getElementType(), [&](Terms e) { return body(e[0], x.isUnsigned); });
    });
  };
  add("Abs", [](Term x, bool isUnsigned) {
    return x.isFloat() ? abs(x) : isUnsigned ? x : maximum(x, 0 - x);
  });
  add("Neg", [](Term x, bool) { return x.isFloat() ? -x : 0 - x; });
  add("Relu", [](Term x, bool isUnsigned) { return maximum(x, 0, isUnsigned); });
  add("Sign", [](Term x, bool isUnsigned) {
    return select(less(0, x, isUnsigned), 1, select(less(x, 0, isUnsigned), -1, x));
  });
  for (StringRef op : {"Not", "BitwiseNot"})
    add(op, [](Term x, bool) { return x.isFloat() ? x == 0 : x ^ -1; });
  rules.add("IsNaN", [](Importer &l) {
    return l.map(l.input(0), l.b.getI1Type(), [](Terms e) { return e[0] != e[0]; });
  });
  rules.add("IsInf", [](Importer &l) {
    bool above = l.getInteger("detect_positive", 1) != 0;
    bool below = l.getInteger("detect_negative", 1) != 0;
    return l.map(l.input(0), l.b.getI1Type(), [&](Terms e) {
      Term x = e[0].toFloat(std::max(e[0].getWidth(), 32U));
      return ((x == kInfinity) & above) | ((x == -kInfinity) & below);
    });
  });
}

void addElementwiseRules(Rules &rules) {
  addActivations(rules);
  addFunctions(rules);
  addExactUnaries(rules);
  for (StringRef op : {"Add", "Sum"})
    addBinary(rules, op, [](Term x, Term y, bool) { return x + y; });
  addBinary(rules, "Sub", [](Term x, Term y, bool) { return x - y; });
  addBinary(rules, "Mul", [](Term x, Term y, bool) { return x * y; });
  addBinary(rules, "Div", divide);
  addBinary(rules, "Max", maximum);
  addBinary(rules, "Min", minimum);
  for (std::string prefix : {"", "Bitwise"}) {
    addBinary(rules, prefix + "And", [](Term x, Term y, bool) { return x & y; }, Takes::Integers);
    addBinary(rules, prefix + "Or", [](Term x, Term y, bool) { return x | y; }, Takes::Integers);
    addBinary(rules, prefix + "Xor", [](Term x, Term y, bool) { return x ^ y; }, Takes::Integers);
  }
  auto isAtMost = [](Term x, Term y, bool isUnsigned) {
    return x.isFloat() ? apply<arith::CmpFOp>(x, y, arith::CmpFPredicate::OLE)
                       : negation(less(y, x, isUnsigned));
  };
  addComparison(rules, "Equal", [](Term x, Term y, bool) { return x == y; });
  addComparison(rules, "Less", less);
  addComparison(rules, "Greater", [](Term x, Term y, bool sign) { return less(y, x, sign); });
  addComparison(rules, "LessOrEqual", isAtMost);
  addComparison(rules, "GreaterOrEqual",
                [=](Term x, Term y, bool sign) { return isAtMost(y, x, sign); });
  rules.add("Mean", [](Importer &l) {
    return l.mapWide(l.allInputs(), [](Terms e) {
      return std::accumulate(e.begin() + 1, e.end(), e[0]) / static_cast<double>(e.size());
    });
  });
  rules.add(
      "Where",
      [](Importer &l) {
        Tensors inputs = {l.input(0), l.input(1), l.input(2)};
        checkAlike(l, ArrayRef(inputs).drop_front());
        l.expect(inputs[0].getElementType().isInteger(1), "its condition must be boolean");
        return l.map(inputs, inputs[1].getElementType(),
                     [](Terms e) { return select(e[0], e[1], e[2]); });
      },
      /*signFrom=*/1);
  rules.add("Mod", lowerMod);
  rules.add("Pow", lowerPow);
  rules.add("BitShift", lowerShift);
  rules.add("Clip", lowerClip);
  rules.add("Dropout", lowerDropout);
}

} // namespace stepwell::from_onnx
