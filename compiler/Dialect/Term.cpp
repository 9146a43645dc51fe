#include "compiler/Dialect/Term.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/TypeUtilities.h"

namespace stepwell {

static Type withElement(Value like, Type element) {
  auto vector = dyn_cast<VectorType>(like.getType());
  return vector ? vector.clone(element) : element;
}

static Type getFloatType(Builder &b, unsigned bits) {
  return bits == 32 ? b.getF32Type() : b.getF64Type();
}

Type Term::getElementType() const { return getElementTypeOrSelf(value); }

Term Term::to(Type element, bool isUnsigned) const {
  Type source = getElementType();
  if (source == element)
    return *this;
  auto cast = [&](auto op) {
    return with(decltype(op)::create(*builder, withElement(value, element), value));
  };
  if (source.isIndex() && isa<FloatType>(element))
    return toInteger(64).to(element);
  if (source.isIndex() || element.isIndex())
    return cast(arith::IndexCastOp());
  isUnsigned |= source.isInteger(1);
  bool widens = getWidth() < element.getIntOrFloatBitWidth();
  if (isFloat() && !isa<FloatType>(element))
    return isUnsigned ? cast(arith::FPToUIOp()) : cast(arith::FPToSIOp());
  if (isFloat() && getWidth() == element.getIntOrFloatBitWidth())
    return toFloat(32).to(element);
  if (isFloat())
    return widens ? cast(arith::ExtFOp()) : cast(arith::TruncFOp());
  if (isa<FloatType>(element))
    return isUnsigned ? cast(arith::UIToFPOp()) : cast(arith::SIToFPOp());
  if (!widens)
    return cast(arith::TruncIOp());
  return isUnsigned ? cast(arith::ExtUIOp()) : cast(arith::ExtSIOp());
}

Term Term::toFloat(unsigned bits) const { return to(getFloatType(*builder, bits)); }

Term Term::reinterpret() const {
  unsigned bits = getWidth();
  Type element = isFloat() ? builder->getIntegerType(bits) : getFloatType(*builder, bits);
  return with(arith::BitcastOp::create(*builder, withElement(value, element), value));
}

void Term::unify(std::initializer_list<Term *> terms) {
  Term model = **llvm::find_if(terms, [](Term *term) { return term->builder; });
  Type type = model.value.getType();
  Type element = getElementTypeOrSelf(type);
  for (Term *term : terms) {
    if (term->builder)
      continue;
    TypedAttr constant = model.isFloat()
                             ? TypedAttr(FloatAttr::get(element, term->number))
                             : IntegerAttr::get(element, static_cast<int64_t>(term->number));
    if (auto vector = dyn_cast<VectorType>(type))
      constant = DenseElementsAttr::get(vector, Attribute(constant));
    *term = model.with(arith::ConstantOp::create(*model.builder, constant));
  }
}

template <typename FloatOp, typename IntegerOp>
static Term applyEither(Term x, Term y) {
  Term::unify({&x, &y});
  return x.isFloat() ? apply<FloatOp>(x, y) : apply<IntegerOp>(x, y);
}

static Term compare(Term x, Term y, arith::CmpFPredicate floats, arith::CmpIPredicate integers) {
  Term::unify({&x, &y});
  return x.isFloat() ? apply<arith::CmpFOp>(x, y, floats) : apply<arith::CmpIOp>(x, y, integers);
}

Term operator+(Term x, Term y) { return applyEither<arith::AddFOp, arith::AddIOp>(x, y); }
Term operator-(Term x, Term y) { return applyEither<arith::SubFOp, arith::SubIOp>(x, y); }
Term operator*(Term x, Term y) { return applyEither<arith::MulFOp, arith::MulIOp>(x, y); }
Term operator/(Term x, Term y) { return apply<arith::DivFOp>(x, y); }
Term operator-(Term x) { return apply<arith::NegFOp>(x); }
Term operator&(Term x, Term y) { return apply<arith::AndIOp>(x, y); }
Term operator|(Term x, Term y) { return apply<arith::OrIOp>(x, y); }
Term operator^(Term x, Term y) { return apply<arith::XOrIOp>(x, y); }
Term operator<<(Term x, Term y) { return apply<arith::ShLIOp>(x, y); }
Term operator>>(Term x, Term y) { return apply<arith::ShRSIOp>(x, y); }

Term operator<(Term x, Term y) {
  return compare(x, y, arith::CmpFPredicate::OLT, arith::CmpIPredicate::slt);
}
Term operator>(Term x, Term y) {
  return compare(x, y, arith::CmpFPredicate::OGT, arith::CmpIPredicate::sgt);
}
Term operator==(Term x, Term y) {
  return compare(x, y, arith::CmpFPredicate::OEQ, arith::CmpIPredicate::eq);
}
Term operator!=(Term x, Term y) {
  return compare(x, y, arith::CmpFPredicate::UNE, arith::CmpIPredicate::ne);
}

Term select(Term condition, Term x, Term y) {
  Term::unify({&x, &y});
  return x.with(arith::SelectOp::create(x.getBuilder(), condition.get(), x.get(), y.get()));
}

Term abs(Term x) { return apply<math::AbsFOp>(x); }
Term sqrt(Term x) { return apply<math::SqrtOp>(x); }

Term multiplyAdd(Term x, Term y, Term z) {
  Term::unify({&x, &y, &z});
  if (!x.getBuilder().hasFma)
    return x * y + z;
  return x.with(math::FmaOp::create(x.getBuilder(), x.get(), y.get(), z.get()));
}

Term polynomial(Term x, ArrayRef<double> coefficients) {
  Term sum = coefficients.back();
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = multiplyAdd(sum, x, coefficient);
  return sum;
}

} // namespace stepwell
