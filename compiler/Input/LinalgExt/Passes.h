// The passes that read IREE's `iree_linalg_ext`. Passes.td describes each.

#ifndef STEPWELL_COMPILER_INPUT_LINALGEXT_PASSES_H
#define STEPWELL_COMPILER_INPUT_LINALGEXT_PASSES_H

#include "compiler/Dialect/Sw.h"
#include "compiler/PassList.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace stepwell {

#define GEN_PASS_DECL
#include "compiler/Input/LinalgExt/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "compiler/Input/LinalgExt/Passes.h.inc"

void registerLinalgExtDialects(DialectRegistry &registry);
void addLinalgExtConversion(PassList &pm);

} // namespace stepwell

#endif // STEPWELL_COMPILER_INPUT_LINALGEXT_PASSES_H
