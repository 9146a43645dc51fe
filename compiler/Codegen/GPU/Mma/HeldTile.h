// A thread's part of a tile of two dimensions, and changes of its layout within a subgroup.

#ifndef STEPWELL_COMPILER_CODEGEN_GPU_MMA_HELDTILE_H
#define STEPWELL_COMPILER_CODEGEN_GPU_MMA_HELDTILE_H

#include "compiler/Codegen/GPU/Workgroup.h"

namespace stepwell {

struct HeldTile {
  /// The value of the register with these offsets.
  Value at(int64_t row, int64_t column) const;
  /// Renumbers the registers, so that they are in row-major order.
  HeldTile sorted() const;
  /// Has lanes trade registers, until each store of a run by all lanes fills whole sectors of
  /// memory. Elements will have `bits`, and runs up to `longest` are of use.
  HeldTile coalesced(Workgroup &workgroup, int64_t bits, int64_t longest) const;

  TileLayout layout;
  Values values;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_GPU_MMA_HELDTILE_H
