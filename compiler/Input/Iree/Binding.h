// One binding of a dispatch as a tensor, and its subspans as views of that.

#ifndef STEPWELL_COMPILER_INPUT_IREE_BINDING_H
#define STEPWELL_COMPILER_INPUT_IREE_BINDING_H

#include "compiler/Input/Iree/IreeOps.h"
#include "compiler/Input/Iree/Tiles.h"

namespace stepwell::iree {

/// A binding with one subspan, at offset 0, is a tensor of that shape. Any other is the whole
/// buffer, in one dimension: of its subspans' elements if they agree, and else of bytes.
class Binding {
public:
  /// Inserts where `b` does at each call.
  explicit Binding(Emitter &b) : b(b) {}

  /// Subspans that view the same elements are merged, and `subspan` may be left unused.
  LogicalResult add(SubspanOp subspan);

  bool isReadable() const { return readable; }
  bool isWritable() const { return writable; }
  RankedTensorType getType() const;

  /// Starts from `argument`, which is checked to hold every subspan, or from zeros if it is null.
  void start(Value argument, const Twine &name);
  Value getBuffer() const { return buffer; }

  Value read(Value subspan);
  void write(Value subspan, Value contents);
  /// Ends the call if the two have a byte in common.
  void checkApart(Value first, Value second);

private:
  struct View {
    SubspanOp subspan;
    RankedTensorType type;
    Sizes sizes;
    Tiling tiling;
    Sizes storedSizes;
    Index offset;
    Index bytes;
  };

  bool isFlat() const { return views.size() > 1 || !views.front().offset.is(0); }
  Type getUnit() const;
  const View &find(Value subspan) const;

  Emitter &b;
  SmallVector<View, 1> views;
  bool readable = false;
  bool writable = false;
  Value buffer;
};

} // namespace stepwell::iree

#endif // STEPWELL_COMPILER_INPUT_IREE_BINDING_H
