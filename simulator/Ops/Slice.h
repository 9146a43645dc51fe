// The part of an array that an op's offsets, sizes and strides name.

#ifndef STEPWELL_SIMULATOR_OPS_SLICE_H
#define STEPWELL_SIMULATOR_OPS_SLICE_H

#include "simulator/Interpreter/Translator.h"

#include "mlir/Interfaces/ViewLikeInterface.h"

namespace stepwell::sim {

struct Slice {
  /// `dropped` marks the dimensions of size 1 that the slice's type lacks. It may be empty.
  Slice(Translator &t, ArrayRef<OpFoldResult> offsets, ArrayRef<OpFoldResult> sizes,
        ArrayRef<OpFoldResult> strides, llvm::SmallBitVector dropped)
      : offsets(t.indices(offsets)), sizes(t.indices(sizes)), strides(t.indices(strides)),
        dropped(std::move(dropped)) {}
  Slice(Translator &t, OffsetSizeAndStrideOpInterface op, llvm::SmallBitVector dropped)
      : Slice(t, op.getMixedOffsets(), op.getMixedSizes(), op.getMixedStrides(),
              std::move(dropped)) {}

  /// A view. Throws if it leaves `whole`.
  Array of(Frame &frame, const Array &whole) const {
    Array part = whole.slice(frame[offsets], frame[sizes], frame[strides]);
    if (dropped.any())
      return part.dropDimensions(dropped);
    return part;
  }

  IndexSlots offsets;
  IndexSlots sizes;
  IndexSlots strides;
  llvm::SmallBitVector dropped;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_OPS_SLICE_H
