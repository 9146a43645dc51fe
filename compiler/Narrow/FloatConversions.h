// Conversions between any two float formats, in integer and f32 arithmetic. Each takes a scalar or
// a vector.

#ifndef STEPWELL_COMPILER_NARROW_FLOATCONVERSIONS_H
#define STEPWELL_COMPILER_NARROW_FLOATCONVERSIONS_H

#include "compiler/Dialect/Index.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace stepwell {

/// Rounds once. What is too large becomes infinity, or NaN in a format with no infinity, or the
/// largest number in one with neither. There NaN becomes a zero.
Value convertFloat(Emitter &b, Value value, Type element,
                   arith::RoundingMode mode = arith::RoundingMode::to_nearest_even);

/// The same from f32, to nearest even, without the instruction that CPUs have for f16.
Value roundByHand(Emitter &b, Value single, Type element);

} // namespace stepwell

#endif // STEPWELL_COMPILER_NARROW_FLOATCONVERSIONS_H
