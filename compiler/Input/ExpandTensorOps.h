// The part of `input-expand-tensor-ops` that the interpreter needs too.

#ifndef STEPWELL_COMPILER_INPUT_EXPANDTENSOROPS_H
#define STEPWELL_COMPILER_INPUT_EXPANDTENSOROPS_H

#include "mlir/IR/Operation.h"

namespace stepwell {

/// Replaces a Winograd transform with upstream's decomposition, which is its only definition.
/// Leaves any other op alone.
void expandWinograd(mlir::Operation *op);

} // namespace stepwell

#endif // STEPWELL_COMPILER_INPUT_EXPANDTENSOROPS_H
