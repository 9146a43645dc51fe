// Counts what a workgroup's accesses cost.
//
// Threads run one at a time here, but a chip serves a subgroup at once. So accesses are collected,
// and those that a subgroup's lanes make at one op, in one trip of its loops, are one instruction.

#ifndef STEPWELL_SIMULATOR_GPU_TRAFFIC_H
#define STEPWELL_SIMULATOR_GPU_TRAFFIC_H

#include "compiler/Target/GpuChip.h"
#include "simulator/Gpu/Counters.h"
#include "simulator/Interpreter/Machine.h"

namespace stepwell::sim {

class Traffic {
public:
  struct Run {
    const Buffer *buffer;
    int64_t firstByte;
    int64_t bytes;
    bool isShared;
    bool isWrite;
  };

  Traffic(const GpuChip &chip, GpuCounters &counters) : chip(chip), counters(counters) {}

  void addByLane(const Thread &thread, const Run &run);
  /// A run that an engine moves in bulk, and that so meets no other lane.
  void addInBulk(const Run &run);
  /// Counts all that was collected. No lane may be an instruction ahead of its subgroup.
  void flush();

private:
  struct Request {
    auto getInstruction() const { return std::tuple(subgroup, op, trip, run.buffer, run.isWrite); }

    Run run;
    Operation *op;
    uint64_t trip;
    int32_t subgroup;
    int32_t lane;
    size_t number;
  };
  /// Where each lane that takes part starts.
  using Addresses = SmallVector<std::pair<int64_t, int64_t>, 64>;

  void countInstruction(ArrayRef<const Request *> lanes);
  int64_t countConflicts(Addresses addresses, int64_t width, bool isWrite) const;
  int64_t getLaneGroup(int64_t lane, int64_t width, bool isWrite) const;

  const GpuChip &chip;
  GpuCounters &counters;
  std::vector<Request> requests;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_GPU_TRAFFIC_H
