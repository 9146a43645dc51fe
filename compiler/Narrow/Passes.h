// The passes on element types that machines lack. Passes.td describes each.

#ifndef STEPWELL_COMPILER_NARROW_PASSES_H
#define STEPWELL_COMPILER_NARROW_PASSES_H

#include "compiler/Dialect/Sw.h"
#include "compiler/PassList.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace stepwell {

#define GEN_PASS_DECL
#include "compiler/Narrow/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "compiler/Narrow/Passes.h.inc"

void addTypeLegalization(PassList &pm);
void addKernelEmulation(PassList &pm);
void addHostEmulation(PassList &pm);

} // namespace stepwell

#endif // STEPWELL_COMPILER_NARROW_PASSES_H
