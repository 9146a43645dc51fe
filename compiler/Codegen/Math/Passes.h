// The passes that replace math functions by arithmetic. Passes.td describes each.

#ifndef STEPWELL_COMPILER_CODEGEN_MATH_PASSES_H
#define STEPWELL_COMPILER_CODEGEN_MATH_PASSES_H

#include "compiler/Dialect/Sw.h"
#include "compiler/PassList.h"

#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace stepwell {

#define GEN_PASS_DECL
#include "compiler/Codegen/Math/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "compiler/Codegen/Math/Passes.h.inc"

void addMathApproximation(PassList &pm);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_MATH_PASSES_H
