// Follows an element through reshapes and transposes. Each dimension of a tensor is indexed by a
// list of *axes*, as a number is by its digits, and an axis splits in two when a reshape needs it:
//   collapse(%x : 2x6x64) at ([a], [b])  is  %x at ([a1], [a2], [b]),  and a is now [a1, a2]

#ifndef STEPWELL_COMPILER_FLOW_AXES_H
#define STEPWELL_COMPILER_FLOW_AXES_H

#include "compiler/Dialect/Index.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace stepwell {

class Axes {
public:
  /// Axes by their numbers, outermost first. A dimension of size 1 has none.
  using Digits = SmallVector<unsigned, 2>;
  using Position = SmallVector<Digits>;

  struct Element {
    Value tensor;
    Position position;
  };

  /// A new axis, as long as a dimension of `tensor`.
  Digits add(Value tensor, unsigned dimension);
  /// The same, in axes that are not split.
  Digits refine(ArrayRef<unsigned> digits) const;
  Position refine(const Position &position) const;
  /// Whether any part of `digits` is in `position`.
  bool meets(const Position &position, ArrayRef<unsigned> digits) const;

  /// Applies a map whose results are loops, or constants for dimensions of size 1.
  static Position pick(AffineMap map, const Position &loops);
  /// Where an operand of a generic is read or written when its loops are at `loops`. Nothing unless
  /// its map just picks loops, or 0 for a size of 1.
  static std::optional<Element> project(OpOperand &operand, const Position &loops);
  /// Where the loops of a generic are when it makes `element`. Those that it reduces get `reduced`,
  /// and there must be one of them if that is given, and else none.
  static std::optional<Position> getLoops(const Element &element, const Digits *reduced = nullptr);

  /// The same element in the source of a reshape, of a cast, or of a generic that only moves
  /// elements and perhaps widens them.
  std::optional<Element> stepBack(const Element &element);
  /// The same element in the result of such a `user`, which may narrow it instead.
  std::optional<Element> stepForward(const Element &element, Operation *user);

  /// Maps for tensors that have a dimension for each axis of their positions.
  SmallVector<AffineMap> getMaps(MLIRContext *context, ArrayRef<Position> positions) const;
  /// Reshapes a tensor to that form, or makes one of it, or reshapes one back to `type`.
  Value spread(Emitter &b, const Element &element) const;
  Value createEmpty(Emitter &b, const Position &position, Type element) const;
  Value gather(Emitter &b, Value tensor, const Position &position, Type type) const;

private:
  struct Axis {
    /// If this is dynamic, the size is that of the tensor's dimension over `divisor`.
    int64_t size;
    Value tensor;
    unsigned dimension = 0;
    int64_t divisor = 1;
    Digits parts;
  };

  std::optional<Position> distribute(const Position &position,
                                     ArrayRef<ReassociationIndices> groups, ArrayRef<int64_t> shape,
                                     bool isKnownToDivide);
  SmallVector<OpFoldResult> getSizes(Emitter &b, const Position &position) const;

  SmallVector<Axis> axes;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_FLOW_AXES_H
