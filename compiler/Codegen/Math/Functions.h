// Math functions of f32, as arithmetic. Passes.td gives the error bound of each.

#ifndef STEPWELL_COMPILER_CODEGEN_MATH_FUNCTIONS_H
#define STEPWELL_COMPILER_CODEGEN_MATH_FUNCTIONS_H

#include "compiler/Dialect/Term.h"

namespace stepwell::approximate {

Term exp(Term x);
Term exp2(Term x);
Term expm1(Term x);
/// 1 / (1 + exp(x)).
Term logistic(Term x);
Term tanh(Term x);
Term erf(Term x);
Term erfc(Term x);

Term log(Term x);
Term log2(Term x);
Term log10(Term x);
Term log1p(Term x);

Term pow(Term x, Term y);
Term powInteger(Term x, Term n);
/// The number that a scalar, or every lane of a vector, is known to be.
std::optional<double> getConstant(Value value);
/// Nothing, unless this exponent has a form of a few instructions.
std::optional<Term> powConstant(Term x, double y);

/// The next three are right only up to this magnitude, and for infinities and NaN.
inline constexpr double kLargestAngle = 0x1p24;
Term sin(Term x);
Term cos(Term x);
Term tan(Term x);

} // namespace stepwell::approximate

#endif // STEPWELL_COMPILER_CODEGEN_MATH_FUNCTIONS_H
