// Whether a result matches the value that was expected of it.

#ifndef STEPWELL_TOOLS_COMPARISON_H
#define STEPWELL_TOOLS_COMPARISON_H

#include "tools/Value.h"

#include <optional>
#include <string>

namespace stepwell::tools {

/// A float element of a tensor matches if |actual - expected| <= absolute + relative * |expected|.
struct Tolerance {
  double f16 = 0.001;
  double bf16 = 0.01;
  double f32 = 0.0001;
  double f64 = 0.0001;
  double relative = 1e-5;
  /// Compare bytes instead.
  bool exact = false;

  /// Zero for floats of 8 bits or fewer, whose neighbours are far apart.
  double absolute(sw_element_type type) const;
};

/// Why they do not match, or nothing if they do. NaN matches NaN; integers and scalars must be
/// equal.
std::optional<std::string> findMismatch(const Value &actual, const Value &expected,
                                        const Tolerance &tolerance);

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_COMPARISON_H
