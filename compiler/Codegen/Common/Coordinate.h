// One coordinate of the elements that the lanes of a vector hold. What is known of it survives
// arithmetic, so that a read at the end of a chain of maps, slices and reshapes is still seen to be
// one scalar, or one contiguous load.

#ifndef STEPWELL_COMPILER_CODEGEN_COMMON_COORDINATE_H
#define STEPWELL_COMPILER_CODEGEN_COMMON_COORDINATE_H

#include "compiler/Dialect/Index.h"

namespace stepwell {

class Coordinate {
public:
  /// Lane i is at `first + i * step`. `first` is known to be a multiple of `multiple`.
  Coordinate(Index first = 0, Index step = 0, int64_t multiple = 1);
  Coordinate(int64_t constant) : constant(constant) {}
  /// Any positions, as a vector of `index`.
  static Coordinate ofLanes(Value lanes);
  /// That of a loop which has not been entered yet.
  static Coordinate unknown();

  bool isKnown() const { return known; }
  bool isUniform() const { return known && !lanes && step.is(0); }
  bool isLinear() const { return known && !lanes; }
  bool isSameAs(const Coordinate &other) const;

  /// Of a linear coordinate.
  Index getFirst() const;
  Index getStep() const { return step; }
  Coordinate withStep(Index other) const;

private:
  friend class CoordinateMath;

  struct Term {
    Index value;
    int64_t factor;
    int64_t multiple;
  };

  int64_t getMultiple() const;

  bool known = true;
  SmallVector<Term, 2> terms;
  int64_t constant = 0;
  Index step;
  Value lanes;
  /// Set on the quotient and the remainder that a flat coordinate was split into. Where the two
  /// meet again they give it back, and neither need be computed.
  std::shared_ptr<const Coordinate> quotientOf;
  std::shared_ptr<const Coordinate> remainderOf;
};

using Position = SmallVector<Coordinate, 4>;

bool isKnown(ArrayRef<Coordinate> position);
bool isUniform(ArrayRef<Coordinate> position);
bool isSame(ArrayRef<Coordinate> x, ArrayRef<Coordinate> y);

/// Whether what was emitted in `block` can be used at the insertion point.
bool isInScope(Emitter &b, Block *block);

/// Arithmetic on coordinates of `lanes` lanes. Equal operands give results that are the same.
class CoordinateMath {
public:
  explicit CoordinateMath(Emitter &b) : b(b) {}

  Coordinate add(const Coordinate &x, const Coordinate &y, int64_t lanes);
  Coordinate multiply(const Coordinate &x, Index factor, int64_t lanes);
  Coordinate apply(AffineExpr expression, ArrayRef<Coordinate> dimensions, int64_t lanes);

  /// From a row-major position in an array of these sizes to its coordinates, and back.
  Position split(Coordinate flat, ArrayRef<Index> sizes, int64_t lanes);
  Coordinate flatten(ArrayRef<Coordinate> position, ArrayRef<Index> sizes, int64_t lanes);

  /// A vector of `index`.
  Value getLanes(const Coordinate &x, int64_t lanes);

private:
  enum class Kind : uint8_t { Product, Quotient, FloorQuotient };
  struct Emitted {
    Kind kind;
    Coordinate x;
    Index y;
    Index result;
    Block *block;
  };

  Index emitOnce(Kind kind, Coordinate x, Index y);
  /// The quotient, rounded down, and the remainder.
  std::pair<Coordinate, Coordinate> divide(const Coordinate &x, Index divisor, Kind kind,
                                           int64_t lanes);

  Emitter &b;
  SmallVector<Emitted, 0> emitted;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_COMMON_COORDINATE_H
