// Runs a dispatch's workgroups one after another.

#ifndef STEPWELL_COMPILER_INPUT_IREE_GRID_H
#define STEPWELL_COMPILER_INPUT_IREE_GRID_H

#include "compiler/Dialect/Index.h"

namespace stepwell::iree {

/// Moves the subspans and workload ordinals of `body` to its top, with what they are computed from.
/// Gives the first of the other ops.
FailureOr<Operation *> hoistInterface(Block &body);

/// The number of workgroups along x, y and z that `count` gives for `workload`, in which unknown
/// values are null. Empty if the region leaves the choice to the compiler, or needs one of those.
Values emitGridSize(Emitter &b, Region &count, ArrayRef<Value> workload);

/// Replaces the workgroup ids and counts in `body`, with loops around it where they are needed.
/// `getSize` emits the grid's size, or gives nothing.
LogicalResult expandGrid(Block &body, function_ref<Values(Emitter &)> getSize);

} // namespace stepwell::iree

#endif // STEPWELL_COMPILER_INPUT_IREE_GRID_H
