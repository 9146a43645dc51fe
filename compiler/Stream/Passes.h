// The passes that give tensors their memory. Passes.td describes each.

#ifndef STEPWELL_COMPILER_STREAM_PASSES_H
#define STEPWELL_COMPILER_STREAM_PASSES_H

#include "compiler/Dialect/Sw.h"

#include "mlir/Pass/Pass.h"

namespace stepwell {

#define GEN_PASS_DECL
#include "compiler/Stream/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "compiler/Stream/Passes.h.inc"

} // namespace stepwell

#endif // STEPWELL_COMPILER_STREAM_PASSES_H
