// Math functions for a chip with no C library, and perhaps no f64. Each takes f32 or f64 scalars,
// and may use other math ops. They are within a few units in the last place, where nothing else is
// said.

#ifndef STEPWELL_COMPILER_CODEGEN_MATH_SERIES_H
#define STEPWELL_COMPILER_CODEGEN_MATH_SERIES_H

#include "compiler/Dialect/Term.h"

namespace stepwell::series {

/// In f64 these three lose digits beyond angles of 10^8.
Term sin(Term x);
Term cos(Term x);
Term tan(Term x);
Term atan(Term x);
Term atan2(Term y, Term x);
Term asin(Term x);
Term acos(Term x);
Term sinh(Term x);
Term cosh(Term x);
Term asinh(Term x);
Term acosh(Term x);
Term atanh(Term x);
Term cbrt(Term x);
Term pow(Term x, Term y);

/// These take only f64: Functions.h has them for f32.
Term exp(Term x);
Term exp2(Term x);
Term expm1(Term x);
Term tanh(Term x);
Term erf(Term x);
Term erfc(Term x);
Term log(Term x);
Term log1p(Term x);

} // namespace stepwell::series

#endif // STEPWELL_COMPILER_CODEGEN_MATH_SERIES_H
