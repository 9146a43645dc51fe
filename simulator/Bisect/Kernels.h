// Runs a variant's host code with kernels from another snapshot.

#ifndef STEPWELL_SIMULATOR_BISECT_KERNELS_H
#define STEPWELL_SIMULATOR_BISECT_KERNELS_H

#include "simulator/Bisect/Bisection.h"

namespace stepwell::sim {

/// The module of a program's functions: from flow on, its variant.
ModuleOp getHostModule(ModuleOp program);

/// Null if the program has none yet, or none any more.
ModuleOp findKernels(ModuleOp program);

/// A copy of `program` with all the kernels of `donor`.
std::shared_ptr<Program> spliceKernels(ModuleOp program, ModuleOp donor);

/// What a pass broke between `good` and `bad`, as it is in each: one kernel if that can be told, or
/// else their function, or else all. `isWrong` runs a mixture of the two.
std::pair<Operation *, Operation *>
findBrokenPart(const Form &good, const Form &bad,
               function_ref<bool(std::shared_ptr<Program>)> isWrong);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_BISECT_KERNELS_H
