// The passes that cut a program into kernels and schedule them. Passes.td describes each.

#ifndef STEPWELL_COMPILER_FLOW_PASSES_H
#define STEPWELL_COMPILER_FLOW_PASSES_H

#include "compiler/Dialect/Sw.h"

#include "mlir/Pass/Pass.h"

namespace stepwell {

ModuleOp getOrAddKernelsModule(ModuleOp variant);

#define GEN_PASS_DECL
#include "compiler/Flow/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "compiler/Flow/Passes.h.inc"

} // namespace stepwell

#endif // STEPWELL_COMPILER_FLOW_PASSES_H
