// Where an op reads or writes: an array, and indices that may pass through an affine map.

#ifndef STEPWELL_SIMULATOR_OPS_ADDRESS_H
#define STEPWELL_SIMULATOR_OPS_ADDRESS_H

#include "simulator/Interpreter/AffineFunction.h"
#include "simulator/Interpreter/Translator.h"

namespace stepwell::sim {

struct Address {
  Address(Translator &t, Value base, ValueRange indices, AffineMap indexMap = {});

  Sizes getIndices(const Frame &frame) const {
    return map ? (*map)(frame[operands]) : frame[operands];
  }
  /// As `Array::locate`. Scalar code spends much of its time here.
  int64_t locate(const Frame &frame, const Array &whole) const;
  /// The same for threads from number `first` on, which must agree.
  int64_t locateShared(ArrayRef<Frame *> lanes, int64_t first) const;
  /// The position of the first of `count` elements that begin `distance` after `indices`, along
  /// the last dimension. As upstream's lowerings expect, they may run on from one row to the next
  /// where rows lie end to end; in a tensor they do so by definition, but only if `count` is 1.
  /// Throws if they leave the array.
  int64_t locateRun(const Array &whole, ArrayRef<int64_t> indices, int64_t distance,
                    int64_t count) const;

  ArraySlot array;
  ShapedType type;

private:
  /// One index, if each is a constant plus multiples of operands.
  struct LinearIndex {
    uint64_t constant = 0;
    SmallVector<std::pair<IndexSlot, uint64_t>, 1> terms;
  };

  IndexSlots operands;
  std::optional<AffineFunction> map;
  SmallVector<LinearIndex, 0> linear;
};

/// The positions from one element of a row to the next.
inline int64_t getLastStride(const Array &array) {
  return array.strides.empty() ? 1 : array.strides.back();
}

/// Throws for a memref whose elements are not where its indices say: a packed one.
void requireIndexable(Type type);

/// The array that an op writes to: a memref itself, or else its result, which starts as the tensor.
ArraySlot emitDestination(Translator &t, OpOperand &base);

void emitLoad(Translator &t, Address from, Value result);
void emitStore(Translator &t, Value value, Address to);

/// A copy that a device may finish later. Here it is finished at once.
struct DmaStart {
  Address from;
  Address to;
  Value count;
  /// Null, or else the slower memory holds `chunk` elements in every `stride`.
  Value stride;
  Value chunk;
};
void emitDma(Translator &t, DmaStart dma);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_OPS_ADDRESS_H
