// How a contraction should run on a CPU, and what its kernel can take in.

#ifndef STEPWELL_COMPILER_SCHEDULE_CPUMATMUL_H
#define STEPWELL_COMPILER_SCHEDULE_CPUMATMUL_H

#include "compiler/Dialect/Contraction.h"

namespace stepwell {

/// Null if plain loops suit it better, or no instruction fits.
sw::MatmulScheduleAttr scheduleMatmul(const Contraction &contraction, sw::TargetAttr target);

bool fits(sw::MatmulScheduleAttr schedule, Operation *mainOp);

/// The encoding for a constant input. Null if it is best read as it is.
sw::PackedAttr chooseConstantPacking(const Contraction &contraction,
                                     sw::MatmulScheduleAttr schedule, unsigned input);

/// Whether `producer`, which `input` is computed from, should be computed as the kernel reads it.
bool isWorthFusing(const Contraction &contraction, unsigned input, Operation *producer);

} // namespace stepwell

#endif // STEPWELL_COMPILER_SCHEDULE_CPUMATMUL_H
