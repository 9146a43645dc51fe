// The loops that a `#sw.nest` describes: tiles, and within a tile, steps of a few rows of lanes.

#ifndef STEPWELL_COMPILER_CODEGEN_CPU_NEST_H
#define STEPWELL_COMPILER_CODEGEN_CPU_NEST_H

#include "compiler/Codegen/Common/Evaluator.h"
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

  /// The elements that one pass of the innermost loop covers, if it walks them in order.
  Index getRunLength() const;

  /// Whether the rows are inside the lanes, so that each step would store to other lines. Such a
  /// tile is gathered in scratch, and then stored a row at a time.
  bool gathersTiles() const;
  Index getGatheredSize() const;
  Coordinate locateInTile(Index tile, ArrayRef<Coordinate> position, int64_t lanes) const;
  void walkTileByRows(Index tile, int64_t lanes, Step step) const;

private:
  struct Loop {
    Loops dimensions;
    Index size;
    int64_t tile;
    Index tiles;
    /// Each is 1 unless they run along this loop.
    int64_t lanes;
    int64_t rows;
  };

  SmallVector<Index> splitTile(Index tile) const;
  Position getStart() const;
  int64_t getGatheredStride() const;
  void walk(ArrayRef<Loop> rest, ArrayRef<Index> tile, ArrayRef<Position> rows, Lanes lanes,
            Step beforeLoop, Step step) const;

  Evaluator &evaluator;
  Emitter &b;
  ArrayRef<Index> sizes;
  SmallVector<Loop, 0> loops;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_CPU_NEST_H
