// Chooses how a kernel runs, by asking the family of its target.

#ifndef STEPWELL_COMPILER_SCHEDULE_SCHEDULE_H
#define STEPWELL_COMPILER_SCHEDULE_SCHEDULE_H

#include "compiler/Dialect/Contraction.h"
#include "compiler/Dialect/Sw.h"

namespace stepwell {

Attribute chooseSchedule(sw::KernelOp kernel, sw::TargetAttr target);

/// Whether a contraction has a schedule of its own, which takes no other reduction with it.
bool runsAsMatmul(const Contraction &contraction, sw::TargetAttr target);

/// Checks a variant's target, its dispatches, and that codegen can carry out each schedule.
LogicalResult verifyScheduledVariant(ModuleOp variant);

} // namespace stepwell

#endif // STEPWELL_COMPILER_SCHEDULE_SCHEDULE_H
