// The ops in the logs of iree-amd-aie.

#ifndef STEPWELL_COMPILER_INPUT_IREE_AMDAIEOPS_H
#define STEPWELL_COMPILER_INPUT_IREE_AMDAIEOPS_H

#include "compiler/Dialect/Sw.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

#define GET_OP_CLASSES
#include "compiler/Input/Iree/AmdAieOps.h.inc"

namespace stepwell::amdaie {

/// Registers the ops whose names start with `dialect`'s.
void addOps(Dialect &dialect);

/// The offsets, sizes and strides of a copy's target, and then those of its source.
template <typename Op>
SmallVector<SmallVector<OpFoldResult>> getLists(Op op) {
  SmallVector<OpFoldResult> all = getMixedValues(op.getNumbers(), op.getDynamic(), op.getContext());
  SmallVector<SmallVector<OpFoldResult>> lists;
  ArrayRef<OpFoldResult> rest = all;
  for (int64_t count : op.getCounts()) {
    lists.emplace_back(rest.take_front(count));
    rest = rest.drop_front(count);
  }
  return lists;
}

} // namespace stepwell::amdaie

#endif // STEPWELL_COMPILER_INPUT_IREE_AMDAIEOPS_H
