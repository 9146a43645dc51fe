// How an encoded tensor lies in a binding: cut into tiles, with zeros past its edges.

#ifndef STEPWELL_COMPILER_INPUT_IREE_TILES_H
#define STEPWELL_COMPILER_INPUT_IREE_TILES_H

#include "compiler/Input/Iree/Shapes.h"

namespace stepwell::iree {

/// The m, n and k of the tile that `target`'s matmul microkernel has for these types.
std::array<int64_t, 3> getTargetTileSizes(sw::TargetAttr target, Type lhs, Type rhs,
                                          Type accumulator);

/// With `order` = [1, 0] and `tiles` = [(1, 8), (0, 2)], a K x N tensor is stored as
/// ceil(N / 8) x ceil(K / 2) x 8 x 2. With no tiles, it is stored as it is.
class Tiling {
public:
  /// The tiling of `type`'s encoding. Errors are reported at the emitter's location.
  static FailureOr<Tiling> get(Emitter &b, RankedTensorType type);

  Sizes getStoredSizes(ArrayRef<Index> sizes) const;
  Value pack(Emitter &b, Value plain, ArrayRef<Index> sizes) const;
  Value unpack(Emitter &b, Value stored, ArrayRef<Index> sizes) const;

  /// The tensor's dimensions, from the outermost in memory.
  SmallVector<int64_t> order;
  /// A dimension, and how many of its elements a tile has.
  SmallVector<std::pair<int64_t, Index>> tiles;

private:
  bool isPlain() const { return tiles.empty() && llvm::is_sorted(order); }
  SmallVector<Sizes> split(ArrayRef<Index> sizes) const;
  SmallVector<int64_t> getPermutation() const;
};

} // namespace stepwell::iree

#endif // STEPWELL_COMPILER_INPUT_IREE_TILES_H
