// Several loops, or dimensions, that threads walk as one.

#ifndef STEPWELL_COMPILER_CODEGEN_GPU_FLATLOOPS_H
#define STEPWELL_COMPILER_CODEGEN_GPU_FLATLOOPS_H

#include "compiler/Codegen/Common/Coordinate.h"
#include "compiler/Target/TileLayout.h"

namespace stepwell {

/// A place along some loops.
struct Point {
  /// Sets those among all the loops of an op.
  void enter(Position &all) const {
    for (const auto &[loop, coordinate] : coordinates)
      all[loop] = coordinate;
  }

  Value zeroIfOutside(Emitter &b, Value value) const;

  SmallVector<std::pair<int64_t, Coordinate>, 1> coordinates;
  /// A point past the end has the coordinates of one that is inside, so it can be read.
  Condition isInside = true;
};

using Points = std::vector<Point>;

class FlatLoops {
public:
  /// `loops` go from the outside in, and index `allSizes`.
  FlatLoops(CoordinateMath &math, ArrayRef<int64_t> loops, ArrayRef<Index> allSizes);

  /// The longest run up to `wanted`, a power of 2, that is known never to leave the innermost loop.
  int64_t limitRun(int64_t wanted) const;

  /// `run` points from `first`, which are inside. `run` divides `first`, and is limited.
  Points locateRun(Index first, int64_t run) const;

  /// The points of a thread along one dimension of a tile. `first` is a multiple of its extent.
  Points locate(Index first, const TileLayout &layout, Index thread, int64_t dimension,
                bool isKnownInside = false) const;
  /// Likewise if every thread has all `extent` of them.
  Points locate(Index first, int64_t extent) const;

  /// The number of the point at which these loops are, among all the loops of an op.
  Index find(ArrayRef<Coordinate> all) const;

  Index size;

private:
  CoordinateMath *math;
  SmallVector<int64_t> loops;
  SmallVector<Index> sizes;
};

/// Calls `visit` for each point that is inside, with one branch for each run.
void forEachInside(Emitter &b, const Points &points, function_ref<void(size_t)> visit);

/// The numbers below `count` that are in none of `taken`.
SmallVector<int64_t> listOthers(int64_t count, ArrayRef<ArrayRef<int64_t>> taken);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_GPU_FLATLOOPS_H
