// `wgmma`: 128 threads multiply tiles in shared memory, while they go on.

#ifndef STEPWELL_SIMULATOR_GPU_WARPGROUP_H
#define STEPWELL_SIMULATOR_GPU_WARPGROUP_H

#include "simulator/Gpu/Asynchronous.h"
#include "simulator/Gpu/MatrixInstruction.h"

namespace stepwell::sim {

inline constexpr int64_t kWarpgroupThreads = 128;

using MultiplyGroups = CommitGroups<struct Multiplies, kWarpgroupThreads>;

// Sums that have not been awaited carry the number of their group, in the unused upper half of
// their first cell. Yields and branches pass that on.
inline uint32_t getPendingGroup(const Cell *sums) { return sums->bits >> 32; }
inline void setPendingGroup(Cell *sums, uint32_t number) {
  sums->bits = static_cast<uint32_t>(sums->bits) | uint64_t{number} << 32;
}

/// What a matrix descriptor says. A tile is made of atoms: 8 rows of `swizzle` bytes, end to end.
struct SharedTile {
  bool operator==(const SharedTile &) const = default;

  /// A or B of `instruction`, which the warpgroup from thread `first` on starts to read.
  Factor read(const Bytes &memory, const MatrixInstruction &instruction,
              MatrixInstruction::Operand operand, int64_t first) const;

  /// Of its first element, before the swizzle.
  int64_t place = 0;
  /// 16 for none.
  int64_t swizzle = 128;
  /// Whether rows run along m or n, with one for each k. Otherwise they run along k.
  bool isTransposed = false;
  /// The bytes to the atom with the next 8 rows, and to the one in which these rows go on.
  int64_t nextRows = 0;
  int64_t nextColumns = 0;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_GPU_WARPGROUP_H
