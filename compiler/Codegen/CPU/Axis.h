// Loops of a contraction, flattened into one dimension of a matmul.
//
// A *run* is as far as one vector may reach. For the loops (kh, kw, c) of a convolution it is the
// channels of one pixel; if the image has no padding to look out for, it is a row of the window.

#ifndef STEPWELL_COMPILER_CODEGEN_CPU_AXIS_H
#define STEPWELL_COMPILER_CODEGEN_CPU_AXIS_H

#include "compiler/Codegen/Common/Coordinate.h"
#include "compiler/Dialect/Contraction.h"

namespace stepwell {

class Axis {
public:
  Axis() = default;
  /// A run is the last loop, and as many before it as `joins` the one inside them.
  Axis(ArrayRef<int64_t> loops, ArrayRef<Index> loopSizes,
       function_ref<bool(int64_t outer, int64_t inner)> joins = nullptr);

  Index getRun() const { return product(ArrayRef(sizes).drop_front(firstOfRun)); }
  bool isOneRun() const { return firstOfRun == 0; }
  /// Whether the last loop is known to be a multiple of `count`.
  bool endsInMultipleOf(int64_t count) const;

  /// Sets this axis's loops in `position`.
  void place(CoordinateMath &math, const Coordinate &flat, int64_t lanes, Position &position) const;
  /// Likewise, for `inside` of run number `run`.
  void placeInRun(CoordinateMath &math, Index run, const Coordinate &inside, int64_t lanes,
                  Position &position) const;

  /// The part of a run that lies in a range.
  struct Piece {
    Index run;
    /// From the start of the run, and from that of the range.
    Index begin;
    Index offset;
    Index length;
    /// Known to divide `begin`, and `length`.
    int64_t beginUnit;
    int64_t lengthUnit;
  };
  /// For a range whose ends are each a multiple of `unit`, or the end of the axis.
  void forEachPiece(Emitter &b, Index first, Index count, int64_t unit,
                    function_ref<void(const Piece &)> body) const;

  Loops loops;
  /// At least 1, so that they can divide.
  SmallVector<Index> sizes;
  Index size = 1;

private:
  size_t firstOfRun = 0;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_CPU_AXIS_H
