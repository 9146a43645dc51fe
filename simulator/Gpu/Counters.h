// What `--stats` writes. This header needs neither LLVM nor MLIR.

#ifndef STEPWELL_SIMULATOR_GPU_COUNTERS_H
#define STEPWELL_SIMULATOR_GPU_COUNTERS_H

#include <cstdint>
#include <string>

namespace stepwell::sim {

/// Sums over all workgroups, but for `sharedBytes`.
struct GpuCounters {
  /// One JSON object, on one line.
  std::string toJson() const;

  int64_t workgroups = 0;
  /// One for all the lanes that issue it together.
  int64_t matrixInstructions = 0;
  /// The cycles that accesses to shared memory take beyond the least for their width.
  int64_t bankConflicts = 0;
  int64_t globalBytes = 0;
  /// The aligned lines of 128 bytes that each instruction of a subgroup touches.
  int64_t globalTransactions = 0;
  /// The most that one workgroup has allocated.
  int64_t sharedBytes = 0;
  int64_t sharedBytesMoved = 0;
  /// One for all the threads of a workgroup.
  int64_t barriers = 0;
  /// The phases that phased barriers have ended.
  int64_t barrierPhases = 0;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_GPU_COUNTERS_H
