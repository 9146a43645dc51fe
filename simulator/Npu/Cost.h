// What a core's ops cost. A core issues a vector op, two loads and a store in one cycle, so a nest
// of loops takes as long as the busiest of those units. Scalar code does one op a cycle.

#ifndef STEPWELL_SIMULATOR_NPU_COST_H
#define STEPWELL_SIMULATOR_NPU_COST_H

#include "simulator/Interpreter/Fault.h"
#include "simulator/Npu/Chip.h"

namespace stepwell::sim::npu {

struct Work {
  Work &operator+=(const Work &other);
  Work operator*(double times) const;
  double getCycles() const;

  /// Cycles of the vector unit, and the accesses that go on beside it.
  double vector = 0;
  double loads = 0;
  double stores = 0;
  /// Cycles that overlap nothing.
  double serial = 0;
  /// What the multiply-adds have taken in the best measured kernel.
  double least = 0;
  /// For the counters: multiply-adds, their cycles at the peak rate, and ops that touch memory.
  double macs = 0;
  double macCycles = 0;
  double accesses = 0;
};

/// Multiply-adds on the vector unit.
Work getVectorMacWork(double count, const MacRate &rate, bool hasNarrowResult = false);

class CostModel {
public:
  explicit CostModel(const Chip &chip) : chip(chip) {}

  /// Of the op and all inside it. Nothing if that depends on values, or if it may wait or call.
  std::optional<Work> findFixedWork(Operation *op);
  /// To enter `op`, which has regions, and to enter one of its blocks.
  static Work getEntryWork(Operation *op);
  static Work getEntryWork(Block &block);
  /// For one point of a `linalg` op or of a copy.
  Work getPointWork(Operation *op);

private:
  std::optional<Work> measure(Operation *op);
  std::optional<Work> measure(Block &block);
  Work measureScalar(Operation *op) const;
  Work measureVector(Operation *op) const;

  const Chip &chip;
  DenseMap<Operation *, std::optional<Work>> known;
};

} // namespace stepwell::sim::npu

#endif // STEPWELL_SIMULATOR_NPU_COST_H
