// The schedule that fits any kernel on a CPU: which dimension vectors run along, how loops nest,
// and which reductions are shared among threads.

#ifndef STEPWELL_COMPILER_SCHEDULE_CPULOOPS_H
#define STEPWELL_COMPILER_SCHEDULE_CPULOOPS_H

#include "compiler/Dialect/Sw.h"

namespace stepwell {

/// No vector is longer, whatever the sizes or the schedule.
inline constexpr int64_t kMostLanes = 64;

/// Vectors stay whole through a collapse of dimensions whose last is a multiple of this.
inline constexpr int64_t kWholeVectors = 16;

/// The ops on tensors that a `#sw.nest` names by their number.
SmallVector<Operation *> getNumberedOps(sw::KernelOp kernel);

sw::LoopScheduleAttr scheduleLoops(sw::KernelOp kernel, sw::TargetAttr target);

bool fits(sw::LoopScheduleAttr schedule, sw::KernelOp kernel);

/// Whether a kernel only picks single elements out of `tensor`. It can do so from a packed one.
bool isOnlyLookedUp(Value tensor);

} // namespace stepwell

#endif // STEPWELL_COMPILER_SCHEDULE_CPULOOPS_H
