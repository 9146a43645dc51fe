// The loops that a `#sw.nest` describes: tiles, and within a tile, steps of a few rows of lanes.

#ifndef STEPWELL_COMPILER_CODEGEN_CPU_NEST_H
#define STEPWELL_COMPILER_CODEGEN_CPU_NEST_H

#include "compiler/Codegen/CPU/Evaluator.h"
#include "compiler/Dialect/Contraction.h"

namespace stepwell {

class Nest {
public:
  Nest(Evaluator &evaluator, Value tensor, sw::LoopNestAttr nest);

  using Step = function_ref<void(ArrayRef<Position> rows, Lanes lanes)>;

  Index countTiles() const;
  /// Covers each element of a tile with one call of `step`. Before each loop, `beforeLoop` gets the
  /// positions so far.
  void walkTile(Index tile, Step beforeLoop, Step step) const;

private:
  struct Loop {
    Loops dimensions;
    Index size;
    int64_t tile;
    Index tiles;
  };

  void walk(ArrayRef<Loop> rest, ArrayRef<Index> tile, ArrayRef<Position> rows, Lanes lanes,
            Step beforeLoop, Step step) const;

  Evaluator &evaluator;
  Emitter &b;
  ArrayRef<Index> sizes;
  sw::LoopNestAttr nest;
  SmallVector<Loop> loops;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_CPU_NEST_H
