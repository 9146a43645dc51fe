// The passes that turn a program as written into linalg on tensors. Passes.td describes each.

#ifndef STEPWELL_COMPILER_INPUT_PASSES_H
#define STEPWELL_COMPILER_INPUT_PASSES_H

#include "compiler/Dialect/Sw.h"

#include "mlir/Pass/Pass.h"

namespace stepwell {

#define GEN_PASS_DECL
#include "compiler/Input/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "compiler/Input/Passes.h.inc"

} // namespace stepwell

#endif // STEPWELL_COMPILER_INPUT_PASSES_H
