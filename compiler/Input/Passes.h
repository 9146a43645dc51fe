// The passes that turn a program as written into linalg on tensors. Passes.td describes each.

#ifndef STEPWELL_COMPILER_INPUT_PASSES_H
#define STEPWELL_COMPILER_INPUT_PASSES_H

#include "compiler/Dialect/Sw.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Pass/Pass.h"

namespace stepwell {

#define GEN_PASS_DECL
#include "compiler/Input/Passes.h.inc"

#define GEN_PASS_REGISTRATION
#include "compiler/Input/Passes.h.inc"

} // namespace stepwell

#endif // STEPWELL_COMPILER_INPUT_PASSES_H
