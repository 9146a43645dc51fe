// The schedule that a program's author wrote for a matmul. It travels in the op's location, which
// every rewrite hands on, and takes no account of how the op's loops are numbered.

#ifndef STEPWELL_COMPILER_SCHEDULE_REQUEST_H
#define STEPWELL_COMPILER_SCHEDULE_REQUEST_H

#include "compiler/Dialect/Sw.h"

namespace stepwell {

struct MmaRequest {
  /// Empty unless the location holds one.
  static std::optional<MmaRequest> find(Location location);
  Location attachTo(Location location) const;

  /// As IREE names it, such as "MFMA_F32_16x16x16_F16", and its m, n and k.
  StringRef instruction;
  std::array<int64_t, 3> shape = {};
  /// Along the rows of input 0 and the columns of input 1.
  std::array<int64_t, 2> tile = {};
  std::array<int64_t, 2> subgroups = {};
  int64_t depth = 0;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_SCHEDULE_REQUEST_H
