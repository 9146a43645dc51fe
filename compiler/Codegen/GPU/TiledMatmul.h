// What the GPU schedules of a contraction share: which tile of the result a workgroup has, where
// its factors come from, and where its sums go.

#ifndef STEPWELL_COMPILER_CODEGEN_GPU_TILEDMATMUL_H
#define STEPWELL_COMPILER_CODEGEN_GPU_TILEDMATMUL_H

#include "compiler/Codegen/Common/Evaluator.h"
#include "compiler/Codegen/GPU/FlatLoops.h"
#include "compiler/Dialect/Contraction.h"
#include "compiler/Target/GpuChip.h"

namespace stepwell {

class TiledMatmul {
public:
  /// An input, and the loops of the result that it has: m or n.
  struct Side {
    unsigned input;
    FlatLoops wide;
    /// Of the tiles, and the start of the one that was entered.
    int64_t extent;
    Index first = 0;
  };

  template <typename Schedule>
  TiledMatmul(Evaluator &evaluator, Operation *mainOp, Schedule schedule, ArrayRef<int64_t> tile)
      : TiledMatmul(evaluator, mainOp, {schedule.getM(), schedule.getN(), schedule.getK()},
                    schedule.getSwapped(), tile) {}

  Index countTiles() const;
  /// Tiles are numbered down bands of `band` rows.
  void enterTile(Index number, int64_t band);

  /// An input at `loops`, widened to `type`.
  Value read(const Side &side, Type type);
  /// Adds `sum` to the result at `loops`, and goes on with the rest of the kernel.
  void finish(Value sum);
  /// Likewise for a thread's part of the tile, in row-major order.
  void finish(const TileLayout &layout, Index thread, ArrayRef<Value> sums);

  Evaluator &evaluator;
  Emitter &b;
  Contraction contraction;
  ArrayRef<Index> sizes;
  FlatLoops batches;
  FlatLoops depth;
  std::array<Side, 2> sides;
  /// That of the tile which was entered.
  Index batch;
  Position loops;

private:
  TiledMatmul(Evaluator &evaluator, Operation *mainOp, ArrayRef<ArrayRef<int64_t>> mnk,
              bool swapped, ArrayRef<int64_t> tile);
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_GPU_TILEDMATMUL_H
