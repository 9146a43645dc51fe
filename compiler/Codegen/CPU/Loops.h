// Carries out the loop schedule, which fits any kernel.

#ifndef STEPWELL_COMPILER_CODEGEN_CPU_LOOPS_H
#define STEPWELL_COMPILER_CODEGEN_CPU_LOOPS_H

#include "compiler/Dialect/Sw.h"

namespace stepwell {

/// Emits, before the kernel's terminator, loops that compute its results. Destinations that start
/// as fills have been filled.
void expandLoops(sw::KernelOp kernel, sw::LoopScheduleAttr schedule);

/// Emits, before `mainOp`, the fills and insertions that the destinations of `root` start as, if it
/// updates them in memory.
void prepareDestinations(Operation *root, Operation *mainOp);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_CPU_LOOPS_H
