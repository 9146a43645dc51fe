// The passes that read TOSA. Passes.td describes each.

#ifndef STEPWELL_COMPILER_INPUT_TOSA_PASSES_H
#define STEPWELL_COMPILER_INPUT_TOSA_PASSES_H

#include "compiler/Dialect/Sw.h"
#include "compiler/PassList.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace stepwell {

#define GEN_PASS_DECL
#include "compiler/Input/Tosa/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "compiler/Input/Tosa/Passes.h.inc"

void addTosaConversion(PassList &pm);

} // namespace stepwell

#endif // STEPWELL_COMPILER_INPUT_TOSA_PASSES_H
