// Per-thread code that a user has written, which `--device=sim` runs as it is.

#ifndef STEPWELL_SIMULATOR_USERKERNELS_H
#define STEPWELL_SIMULATOR_USERKERNELS_H

#include "compiler/Dialect/Sw.h"

namespace stepwell::sim {

bool hasThreads(ModuleOp program);

/// The chip that `target` names. Throws if that lacks one of the program's ops. The default target
/// stands for a chip that has them all, or for null if any would do.
sw::TargetAttr chooseGpu(ModuleOp program, StringRef target);

/// If the program launches none of its `gpu.func` kernels, adds a function that launches each.
/// `grid` and `block` are empty if the user has not given them. Throws if they are needed then, or
/// if they are given in vain.
void addLaunches(ModuleOp program, ArrayRef<int64_t> grid, ArrayRef<int64_t> block,
                 sw::TargetAttr gpu);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_USERKERNELS_H
