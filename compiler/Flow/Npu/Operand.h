// What the host does to a tensor so that a DMA can read it in tiles, and to a result afterwards.

#ifndef STEPWELL_COMPILER_FLOW_NPU_OPERAND_H
#define STEPWELL_COMPILER_FLOW_NPU_OPERAND_H

#include "compiler/Dialect/Contraction.h"
#include "compiler/Dialect/Index.h"
#include "compiler/Schedule/NpuKernel.h"

namespace stepwell {

/// `tensor` holds the elements of `dimensions` in row-major order, whatever its own shape. So only
/// a change that moves elements makes an op.
class HostOperand : public Access {
public:
  /// Drops the loops of size 1, and the dimensions that then have none.
  HostOperand(Emitter &b, const Access &access, ArrayRef<int64_t> loopSizes);

  SmallVector<int64_t> getShape() const;
  /// Whether `loop` runs over all of one dimension, alone.
  bool isWhole(int64_t loop) const;
  bool endsWith(int64_t loop) const;
  bool areAdjacent(int64_t outer, int64_t inner) const;
  AffineMap getMap(int64_t loops) const;
  NpuOperand describe(int64_t loops) const;

  /// Makes `inner` run over both of two adjacent dimensions.
  void merge(int64_t outer, int64_t inner);
  /// For a new loop of size 1.
  void addDimension(int64_t loop, bool isLast);
  void renumber(ArrayRef<int64_t> newLoops);

  /// Copies it so that it ends with `loop`, along which it is repeated if it lacks that.
  void moveLast(int64_t loop, int64_t size);
  void widen(Type element, bool isUnsigned);
  /// Adds zeros for loops that have grown to these sizes.
  void pad(ArrayRef<int64_t> loopSizes);

  /// `moveLast` and `pad` for a result, of which only the dimensions change.
  void growAsResult(int64_t lastLoop, ArrayRef<int64_t> loopSizes);
  /// Undoes that: gives `tensor`'s elements, from those that the kernel has `computed`.
  Value restore(Value computed, const HostOperand &before) const;

  Value original;
  /// Such as "transposed". Empty if `tensor` is still the original.
  SmallVector<std::string> changes;

private:
  Emitter *b;
};

/// The same elements in the same order.
Value reshape(Emitter &b, Value tensor, ArrayRef<int64_t> shape);

} // namespace stepwell

#endif // STEPWELL_COMPILER_FLOW_NPU_OPERAND_H
