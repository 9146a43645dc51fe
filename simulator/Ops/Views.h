// What tensors and memrefs share: ops that describe the same elements in another way.

#ifndef STEPWELL_SIMULATOR_OPS_VIEWS_H
#define STEPWELL_SIMULATOR_OPS_VIEWS_H

#include "simulator/Interpreter/Translator.h"

#include "mlir/Dialect/Utils/ReshapeOpsUtils.h"

namespace stepwell::sim {

/// For an op whose one result is `make(frame, array)` of the array that `source` holds.
template <typename Make>
void emitArrayFrom(Translator &t, OpOperand &source, Make make) {
  t.emit([from = t.consumedArray(source), to = t.array(source.getOwner()->getResult(0)),
          make = std::move(make)](Frame &f) { f[to] = make(f, f.take(from)); });
}

void emitDimension(Translator &t, Value source, Value dimension, Value result);
void emitRank(Translator &t, Value source, Value result);
/// Splits each dimension of `source` into a group of `sizes`.
void emitExpansion(Translator &t, OpOperand &source, ArrayRef<ReassociationIndices> groups,
                   IndexSlots sizes);
/// The product of each group of `sizes`.
Sizes collapseSizes(ArrayRef<int64_t> sizes, ArrayRef<ReassociationIndices> groups);

/// The elements of an array of integers, as signed. `use` is such as "a size".
SmallVector<int64_t> readIntegers(const Array &array, StringRef use);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_OPS_VIEWS_H
