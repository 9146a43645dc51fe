// The comparison behind `check` ops.

#ifndef STEPWELL_RUNTIME_COMPARE_H
#define STEPWELL_RUNTIME_COMPARE_H

#include "runtime/Abi.h"

#include <cstddef>
#include <span>
#include <string>

namespace stepwell {

/// Describes the first element of two tensors of `shape` that does not meet `expectation`, and
/// counts the others. Empty if there is none. The element type must be a known one.
std::string describeDifference(const abi::Expectation &expectation, std::span<const int64_t> shape,
                               std::span<const std::byte> actual,
                               std::span<const std::byte> expected);

} // namespace stepwell

#endif // STEPWELL_RUNTIME_COMPARE_H
