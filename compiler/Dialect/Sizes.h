// The sizes of a tensor, worked out from what it is made of. A size that is read from a result
// would keep its producer alive, even once that is fused away.

#ifndef STEPWELL_COMPILER_DIALECT_SIZES_H
#define STEPWELL_COMPILER_DIALECT_SIZES_H

#include "compiler/Dialect/Index.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace stepwell {

Index deriveSize(Emitter &b, Value tensor, int64_t dimension);
SmallVector<Index> deriveSizes(Emitter &b, Value tensor);

/// The size of each loop, given those of the operands.
SmallVector<Index> getLoopSizes(linalg::LinalgOp op, function_ref<Index(Value, int64_t)> getSize);

/// A `tensor.empty` of the type and the sizes of `tensor`.
Value createEmptyLike(Emitter &b, Value tensor);

} // namespace stepwell

#endif // STEPWELL_COMPILER_DIALECT_SIZES_H
