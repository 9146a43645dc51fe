// Builds the `aie.device` that carries out a plan.

#ifndef STEPWELL_COMPILER_CODEGEN_NPU_DESIGN_H
#define STEPWELL_COMPILER_CODEGEN_NPU_DESIGN_H

#include "compiler/Dialect/Index.h"
#include "compiler/Schedule/Npu.h"

namespace stepwell::npu {

/// Its runtime sequence takes `arguments`, which are the kernel's buffers.
void emitDesign(Emitter &b, const NpuPlan &plan, TypeRange arguments);

/// A module of those `aie.device` ops, as text for AMD's tools. Each comment goes before its
/// device.
std::string printDesigns(ArrayRef<Operation *> devices, ArrayRef<std::string> comments = {});

} // namespace stepwell::npu

#endif // STEPWELL_COMPILER_CODEGEN_NPU_DESIGN_H
