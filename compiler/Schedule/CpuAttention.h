// How attention should run on a CPU.

#ifndef STEPWELL_COMPILER_SCHEDULE_CPUATTENTION_H
#define STEPWELL_COMPILER_SCHEDULE_CPUATTENTION_H

#include "compiler/Dialect/Sw.h"

namespace stepwell {

/// Never null: the schedule fits any attention.
Attribute scheduleAttention(sw::AttentionOp op, sw::TargetAttr target);

bool fits(sw::AttentionScheduleAttr schedule, Operation *mainOp);

} // namespace stepwell

#endif // STEPWELL_COMPILER_SCHEDULE_CPUATTENTION_H
