// The passes on constants, weights and globals. Passes.td describes each.

#ifndef STEPWELL_COMPILER_CONSTANTS_PASSES_H
#define STEPWELL_COMPILER_CONSTANTS_PASSES_H

#include "compiler/Dialect/Sw.h"
#include "compiler/PassList.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace stepwell {

#define GEN_PASS_DECL
#include "compiler/Constants/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "compiler/Constants/Passes.h.inc"

void addGlobalsConversion(PassList &pm);
void addConstantEvaluation(PassList &pm);
void addConstantPacking(PassList &pm);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CONSTANTS_PASSES_H
