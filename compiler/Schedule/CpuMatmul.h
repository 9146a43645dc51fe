// How a contraction should run on a CPU, and what its kernel can take in.

#ifndef STEPWELL_COMPILER_SCHEDULE_CPUMATMUL_H
#define STEPWELL_COMPILER_SCHEDULE_CPUMATMUL_H

#include "compiler/Dialect/Contraction.h"
#include "compiler/Dialect/Index.h"

namespace stepwell {

/// Null if plain loops suit it better, or no instruction fits.
sw::MatmulScheduleAttr scheduleMatmul(const Contraction &contraction, sw::TargetAttr target);

bool fits(sw::MatmulScheduleAttr schedule, Operation *mainOp);

/// The longest row of a strip of the lhs.
inline constexpr int64_t kLongestStripBytes = 2048;

/// In the blocked nest, a strip of the lhs takes up to half of L1, and a block of the rhs half of
/// L2.
inline Index getStripRowBytes(Index l1Bytes, int64_t rows) {
  return min(l1Bytes / (2 * rows), kLongestStripBytes);
}
inline Index countBlockPanels(Index l2Bytes, Index panelBytes) {
  return max(l2Bytes / 2 / panelBytes, 1);
}

/// The encoding for a constant input. Null if it is best read as it is.
sw::PackedAttr chooseConstantPacking(const Contraction &contraction,
                                     sw::MatmulScheduleAttr schedule, unsigned input);

/// Whether `producer`, which `input` is computed from, should be computed as the kernel reads it.
bool isWorthFusing(const Contraction &contraction, unsigned input, Operation *producer);

} // namespace stepwell

#endif // STEPWELL_COMPILER_SCHEDULE_CPUMATMUL_H
