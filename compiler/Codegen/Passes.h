// The passes that carry out a kernel's schedule. Passes.td describes each.

#ifndef STEPWELL_COMPILER_CODEGEN_PASSES_H
#define STEPWELL_COMPILER_CODEGEN_PASSES_H

#include "compiler/Dialect/Sw.h"

#include "mlir/Pass/Pass.h"

namespace stepwell {

#define GEN_PASS_DECL
#include "compiler/Codegen/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "compiler/Codegen/Passes.h.inc"

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_PASSES_H
