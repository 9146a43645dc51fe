// Calls of functions that a design only declares, since `link_with` supplies them. Such a function
// has its body from `--kernels`, or else is one of our models, or else leaves values unknown.

#ifndef STEPWELL_SIMULATOR_NPU_KERNELS_H
#define STEPWELL_SIMULATOR_NPU_KERNELS_H

#include "simulator/Npu/Design.h"

namespace stepwell::sim {
class Translator;
} // namespace stepwell::sim

namespace stepwell::sim::npu {

/// The function with a body that a `func.call` stands for. Null if there is none.
Operation *findBody(Operation *call, Operation *kernels);

/// Translates a `func.call`. False if the design has its body.
bool translateKernelCall(Translator &t, Design &design, Operation *call);

} // namespace stepwell::sim::npu

#endif // STEPWELL_SIMULATOR_NPU_KERNELS_H
