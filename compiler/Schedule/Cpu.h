// How a kernel should run on a CPU. Everything here follows from the kernel's shapes and maps and
// from the instruction table; what depends on caches and threads is left to the running kernel.

#ifndef STEPWELL_COMPILER_SCHEDULE_CPU_H
#define STEPWELL_COMPILER_SCHEDULE_CPU_H

#include "compiler/Dialect/Contraction.h"

namespace stepwell {

/// The schedule of the kernel's attention or contraction where one fits, and otherwise loops.
Attribute scheduleForCpu(sw::KernelOp kernel, sw::TargetAttr target);

/// Reports a target, a dispatch or a schedule that codegen could not carry out.
LogicalResult verifyScheduledVariant(ModuleOp variant);

} // namespace stepwell

#endif // STEPWELL_COMPILER_SCHEDULE_CPU_H
