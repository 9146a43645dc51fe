// The passes that turn host code into calls of the runtime. Passes.td describes each.

#ifndef STEPWELL_COMPILER_HAL_PASSES_H
#define STEPWELL_COMPILER_HAL_PASSES_H

#include "compiler/Dialect/Sw.h"

#include "mlir/Pass/Pass.h"

namespace stepwell {

#define GEN_PASS_DECL
#include "compiler/HAL/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "compiler/HAL/Passes.h.inc"

} // namespace stepwell

#endif // STEPWELL_COMPILER_HAL_PASSES_H
