// Tensor ops whose sizes are `Index`es. A result's type is as static as they are.

#ifndef STEPWELL_COMPILER_INPUT_IREE_SHAPES_H
#define STEPWELL_COMPILER_INPUT_IREE_SHAPES_H

#include "compiler/Input/Build.h"

namespace stepwell::iree {

using Sizes = SmallVector<Index>;

/// The sizes of `type`, with `dynamic` for its `?`s.
Sizes getSizes(Emitter &b, RankedTensorType type, ValueRange dynamic);
SmallVector<OpFoldResult> asOperands(Emitter &b, ArrayRef<Index> indices);
RankedTensorType getTensorType(ArrayRef<Index> sizes, Type element);
Sizes flatten(ArrayRef<Sizes> groups);
SmallVector<ReassociationIndices> getReassociation(ArrayRef<Sizes> groups);

Value emitZeros(Emitter &b, ArrayRef<Index> sizes, Type element);
Value emitSlice(Emitter &b, Value source, ArrayRef<Index> offsets, ArrayRef<Index> sizes);
Value emitUpdate(Emitter &b, Value update, Value target, ArrayRef<Index> offsets);
/// Grows `source` at the end of each dimension.
Value emitPad(Emitter &b, Value source, ArrayRef<Index> from, ArrayRef<Index> to, Value padding);
/// Splits dimension i into `groups[i]`.
Value emitExpand(Emitter &b, Value source, ArrayRef<Sizes> groups);
/// The same elements in row-major order.
Value emitReshape(Emitter &b, Value source, ArrayRef<Index> sizes);

} // namespace stepwell::iree

#endif // STEPWELL_COMPILER_INPUT_IREE_SHAPES_H
