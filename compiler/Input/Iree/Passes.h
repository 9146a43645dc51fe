// The passes that read IREE's dialects. Passes.td describes each.

#ifndef STEPWELL_COMPILER_INPUT_IREE_PASSES_H
#define STEPWELL_COMPILER_INPUT_IREE_PASSES_H

#include "compiler/Dialect/Sw.h"
#include "compiler/PassList.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace stepwell {

#define GEN_PASS_DECL
#include "compiler/Input/Iree/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "compiler/Input/Iree/Passes.h.inc"

void registerIreeDialects(DialectRegistry &registry);
/// Comes first, and also drops the symbols that nothing uses.
void addIreeConversion(PassList &pm);
/// For functions whose `scf.forall`s have become `scf.for`s, before their checks go in.
void addUntiling(PassList &functions);
void addEncodingResolution(PassList &variants);

} // namespace stepwell

#endif // STEPWELL_COMPILER_INPUT_IREE_PASSES_H
