// The `complex` dialect, by the C++ library in double precision.

#include "simulator/Ops/Elementwise.h"
#include "simulator/Ops/Ops.h"

#include "mlir/Dialect/Complex/IR/Complex.h"

#include <complex>

namespace stepwell::sim {

using Complex = std::complex<double>;

namespace {
/// A real operand or result is a complex number's real part, and a truth is 0 or 1.
struct ComplexFunction {
  StringRef name;
  Complex (*function)(Complex a, Complex b);
  /// In epsilons of the whole result's magnitude.
  float error = 0;
};
} // namespace

static constexpr ComplexFunction kComplexFunctions[] = {
    {"create", [](Complex a, Complex b) { return Complex(a.real(), b.real()); }},
    {"re", [](Complex a, Complex) -> Complex { return a.real(); }},
    {"im", [](Complex a, Complex) -> Complex { return a.imag(); }},
    {"eq", [](Complex a, Complex b) -> Complex { return a == b; }},
    {"neq", [](Complex a, Complex b) -> Complex { return a != b; }},
    {"neg", [](Complex a, Complex) { return -a; }},
    {"conj", [](Complex a, Complex) { return std::conj(a); }},
    {"add", [](Complex a, Complex b) { return a + b; }, 1},
    {"sub", [](Complex a, Complex b) { return a - b; }, 1},
    {"mul", [](Complex a, Complex b) { return a * b; }, 2},
    {"div", [](Complex a, Complex b) { return a / b; }, 4},
    {"abs", [](Complex a, Complex) -> Complex { return std::abs(a); }, 4},
    {"angle", [](Complex a, Complex) -> Complex { return std::arg(a); }, 8},
    {"sign", [](Complex a, Complex) { return a == 0.0 ? a : a / std::abs(a); }, 4},
    {"sqrt", [](Complex a, Complex) { return std::sqrt(a); }, 16},
    {"rsqrt", [](Complex a, Complex) { return 1.0 / std::sqrt(a); }, 16},
    {"exp", [](Complex a, Complex) { return std::exp(a); }, 16},
    {"expm1", [](Complex a, Complex) { return 2.0 * std::exp(a / 2.0) * std::sinh(a / 2.0); }, 16},
    {"log", [](Complex a, Complex) { return std::log(a); }, 16},
    {"log1p", [](Complex a, Complex) { return std::log(1.0 + a); }, 16},
    {"sin", [](Complex a, Complex) { return std::sin(a); }, 16},
    {"cos", [](Complex a, Complex) { return std::cos(a); }, 16},
    {"tan", [](Complex a, Complex) { return std::tan(a); }, 16},
    {"tanh", [](Complex a, Complex) { return std::tanh(a); }, 16},
    {"pow", [](Complex a, Complex b) { return b == 0.0 ? 1.0 : std::pow(a, b); }, 32},
    {"powi", [](Complex a, Complex b) { return b == 0.0 ? 1.0 : std::pow(a, b.real()); }, 32},
    {"atan2",
     [](Complex a, Complex b) {
       return Complex(0, -1) * std::log((b + Complex(0, 1) * a) / std::sqrt(a * a + b * b));
     },
     32},
};

static Complex loadComplex(const Element &element, const Cell *cells, bool &isUndefined) {
  std::array<double, 2> parts = {};
  for (size_t i = 0; i < element.cells; ++i) {
    isUndefined |= cells[i].undefined != 0;
    parts[i] = element.codec ? element.toDouble(cells[i].bits)
                             : static_cast<double>(element.toSigned(cells[i].bits));
  }
  return {parts[0], parts[1]};
}

static void translateComplex(Translator &t, Operation *op, const ComplexFunction &row) {
  Value second = op->getOperands().back();
  t.emit([&row, a = t.cells(op->getOperand(0)), b = t.cells(second), to = t.cells(op->getResult(0)),
          typeA = Element::of(op->getOperand(0).getType()), typeB = Element::of(second.getType()),
          type = Element::of(op->getResult(0).getType())](Frame &f) {
    bool isUndefined = false;
    Complex value =
        row.function(loadComplex(typeA, f[a], isUndefined), loadComplex(typeB, f[b], isUndefined));
    for (size_t i = 0; i < type.cells; ++i) {
      double part = i == 0 ? value.real() : value.imag();
      f[to][i] = isUndefined   ? type.undefinedCell()
                 : !type.codec ? Cell{part != 0}
                 : f.machine.isNoisy()
                     ? Cell{f.machine.roundWithNoise(part, type, row.error * std::abs(value))}
                     : Cell{type.fromDouble(part)};
    }
  });
}

void addComplexRules(Rules &rules) {
  for (const ComplexFunction &row : kComplexFunctions)
    rules.addByName(("complex." + row.name).str(),
                    [&row](Translator &t, Operation *op) { translateComplex(t, op, row); });
  rules.add([](Translator &t, complex::ConstantOp op) { translateConstant(t, op, op.getValue()); });
  rules.add([](Translator &t, complex::BitcastOp op) {
    t.emit([from = t.cells(op.getOperand()), source = Element::of(op.getOperand().getType()),
            to = t.cells(op), target = Element::of(op.getType())](Frame &f) {
      Array::fromCells(source, {}, f[from]).view(target, 0, {}).load({}, f[to]);
    });
  });
}

} // namespace stepwell::sim
