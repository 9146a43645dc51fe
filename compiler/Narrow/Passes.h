// The passes on element types that machines lack. Passes.td describes each.

#ifndef STEPWELL_COMPILER_NARROW_PASSES_H
#define STEPWELL_COMPILER_NARROW_PASSES_H

#include "compiler/Dialect/Sw.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace stepwell {

#define GEN_PASS_DECL
#include "compiler/Narrow/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "compiler/Narrow/Passes.h.inc"

void addTypeLegalization(OpPassManager &pm);
void addKernelEmulation(OpPassManager &pm);
void addHostEmulation(OpPassManager &pm);

} // namespace stepwell

#endif // STEPWELL_COMPILER_NARROW_PASSES_H
