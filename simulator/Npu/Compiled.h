// The designs that a compiled module hands to the runtime. This header needs neither LLVM nor MLIR.

#ifndef STEPWELL_SIMULATOR_NPU_COMPILED_H
#define STEPWELL_SIMULATOR_NPU_COMPILED_H

#include "runtime/Status.h"
#include "simulator/Npu/Context.h"

#include <span>

namespace stepwell::sim::npu {

/// A `DesignRunner`. `text` must be followed by a NUL. A `stepLimit` of zero is the default.
Status runCompiledDesign(std::string_view text, std::span<void *const> buffers, Context &context,
                         uint64_t stepLimit);

} // namespace stepwell::sim::npu

#endif // STEPWELL_SIMULATOR_NPU_COMPILED_H
