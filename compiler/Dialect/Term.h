// Arithmetic that is emitted as it is written, the same for a scalar and for a vector:
//   select(x < 0, -x, x * 2)  ->  arith.cmpf, arith.negf, arith.mulf, arith.select

#ifndef STEPWELL_COMPILER_DIALECT_TERM_H
#define STEPWELL_COMPILER_DIALECT_TERM_H

#include "compiler/Dialect/Sw.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace stepwell {

struct TermBuilder : ImplicitLocOpBuilder {
  explicit TermBuilder(Operation *before, bool hasFma = false)
      : ImplicitLocOpBuilder(before->getLoc(), before), hasFma(hasFma) {}

  bool hasFma;
};

/// Floats, integers or conditions. A number is a term too, and takes the type of the one it meets.
class Term {
public:
  Term(TermBuilder &builder, Value value) : builder(&builder), value(value) {}
  Term(double number) : number(number) {}

  TermBuilder &getBuilder() const { return *builder; }
  Value get() const { return value; }
  Term with(Value other) const { return {*builder, other}; }
  Type getElementType() const;
  bool isFloat() const { return isa<FloatType>(getElementType()); }
  unsigned getWidth() const { return getElementType().getIntOrFloatBitWidth(); }

  /// Converts as C does. Integers are signed, unless they are conditions or `isUnsigned`.
  Term to(Type element, bool isUnsigned = false) const;
  /// To f32 or f64.
  Term toFloat(unsigned bits) const;
  Term toInteger(unsigned bits) const { return to(builder->getIntegerType(bits)); }
  /// The same bits, as integers if they were floats and as floats if they were integers.
  Term reinterpret() const;

  /// Gives the numbers among `terms` the type of one that is a value.
  static void unify(std::initializer_list<Term *> terms);

private:
  TermBuilder *builder = nullptr;
  Value value;
  double number = 0;
};

/// Emits any op of one or two operands, whose builder takes its attributes first.
template <typename Op>
Term apply(Term x) {
  return x.with(Op::create(x.getBuilder(), x.get()));
}

template <typename Op, typename... Attributes>
Term apply(Term x, Term y, Attributes... attributes) {
  Term::unify({&x, &y});
  return x.with(Op::create(x.getBuilder(), attributes..., x.get(), y.get()));
}

Term operator+(Term x, Term y);
Term operator-(Term x, Term y);
Term operator*(Term x, Term y);
Term operator/(Term x, Term y);
Term operator-(Term x);
Term operator&(Term x, Term y);
Term operator|(Term x, Term y);
Term operator^(Term x, Term y);
Term operator<<(Term x, Term y);
/// Keeps the sign.
Term operator>>(Term x, Term y);

/// As in C, only `!=` holds for a NaN.
Term operator<(Term x, Term y);
Term operator>(Term x, Term y);
Term operator==(Term x, Term y);
Term operator!=(Term x, Term y);

Term select(Term condition, Term x, Term y);
Term abs(Term x);
Term sqrt(Term x);
/// x * y + z, rounded once where the target can do so, and otherwise twice.
Term multiplyAdd(Term x, Term y, Term z);
/// By Horner's rule. The constant term comes first.
Term polynomial(Term x, ArrayRef<double> coefficients);

/// These keep a NaN, and each is one instruction on x86, which `arith.minimumf` is not.
inline Term atMost(Term x, double limit) { return select(x > limit, limit, x); }
inline Term atLeast(Term x, double limit) { return select(x < limit, limit, x); }
inline Term clamp(Term x, double low, double high) { return atMost(atLeast(x, low), high); }

} // namespace stepwell

#endif // STEPWELL_COMPILER_DIALECT_TERM_H
