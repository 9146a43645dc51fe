// How an IREE dispatch is launched, and how a tensor lies in one of its bindings.

#ifndef STEPWELL_SIMULATOR_OPS_IREEDISPATCH_H
#define STEPWELL_SIMULATOR_OPS_IREEDISPATCH_H

#include "simulator/Interpreter/Program.h"
#include "simulator/Ops/IreeGrid.h"

namespace stepwell::sim {

/// A descriptor set, and a binding's number in it.
using BindingKey = std::pair<uint64_t, uint64_t>;

/// What a dispatch gets other than by its arguments.
struct Launch {
  std::map<BindingKey, BufferRef> bindings;
  ArrayRef<uint32_t> pushConstants;
  Grid grid = {1, 1, 1};
  /// A dispatch that asks for its thread's number needs it.
  std::optional<Grid> workgroupSize;
  std::optional<int64_t> subgroupSize;
};

/// Runs `body` in each workgroup. Along an axis whose id it does not use, all would do the same, so
/// only one runs.
void runDispatch(Machine &machine, Region &body, const std::vector<Datum> &arguments,
                 Launch launch);

/// The tiles that an `#iree_encoding.layout` names, with zeros past the tensor's edges. A tensor
/// with any other encoding, or none, is stored in row-major order.
class BindingLayout {
public:
  static BindingLayout of(Value view);
  bool operator==(const BindingLayout &) const = default;

  /// False if row-major order only stands in for a layout that a later pass will choose.
  bool isKnown() const { return known; }
  bool isTiled() const { return !order.empty(); }
  Sizes getStoredSizes(ArrayRef<int64_t> sizes) const;
  /// In both, `bound` has the tensor's sizes and starts where it is stored. `read` may give a view.
  Array read(const Array &bound) const;
  void write(const Array &value, const Array &bound) const;

private:
  Sizes getPaddedSizes(ArrayRef<int64_t> sizes) const;
  /// The stored elements, with each tiled dimension followed by its tile.
  Array viewSplit(const Array &bound) const;

  bool known = true;
  Sizes order;
  /// A dimension, and its size in a tile.
  SmallVector<std::pair<int64_t, int64_t>> tiles;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_OPS_IREEDISPATCH_H
