// Chooses how a kernel runs, by asking the family of its target.

#ifndef STEPWELL_COMPILER_SCHEDULE_SCHEDULE_H
#define STEPWELL_COMPILER_SCHEDULE_SCHEDULE_H

#include "compiler/Dialect/Contraction.h"
#include "compiler/Dialect/Sw.h"

namespace stepwell {

/// Such as "contraction" or "elementwise".
StringRef getKernelKind(sw::KernelOp kernel);

Attribute chooseSchedule(sw::KernelOp kernel, sw::TargetAttr target);

/// Whether a contraction has a schedule of its own, which takes no other reduction with it.
bool runsAsMatmul(const Contraction &contraction, sw::TargetAttr target);

/// Whether codegen can carry `given` out, on a CPU or a GPU.
bool canRunAs(sw::KernelOp kernel, Attribute given);

/// Those that differ from `schedule` in one choice, and that the kernel can run as.
SmallVector<Attribute> listNeighbours(sw::KernelOp kernel, Attribute schedule);

/// Checks a variant's target, its dispatches, and that codegen can carry out each schedule.
LogicalResult verifyScheduledVariant(ModuleOp variant);

} // namespace stepwell

#endif // STEPWELL_COMPILER_SCHEDULE_SCHEDULE_H
