// What the lowerings of TOSA's ops are written with. Each computes its result's sizes from its
// operands', so dynamic sizes and results of unknown rank need no code of their own.
//
// Upstream's patterns take few dynamic sizes, no run-time zero points and no shape ops, and their
// driver first folds `x * 0`, which loses a NaN.

#ifndef STEPWELL_COMPILER_INPUT_TOSA_LOWERING_H
#define STEPWELL_COMPILER_INPUT_TOSA_LOWERING_H

#include "compiler/Dialect/Index.h"
#include "compiler/Dialect/Term.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"

namespace stepwell::from_tosa {

using Sizes = SmallVector<Index>;
using Terms = ArrayRef<Term>;

/// A ranked tensor of signless elements. Sizes that are certain to be equal are the same `Index`.
struct Tensor {
  Value value;
  Sizes sizes;
  bool isUnsigned = false;

  int64_t getRank() const { return std::ssize(sizes); }
  Type getElementType() const { return cast<ShapedType>(value.getType()).getElementType(); }
  bool isFloat() const { return isa<FloatType>(getElementType()); }
};

/// An operand of a `linalg.generic`.
struct Access {
  Tensor tensor;
  SmallVector<AffineExpr> indices;
};

class Lowering {
public:
  explicit Lowering(Operation *root) : b(root), op(root) {}

  /// Inserts before `op`, the op that is being lowered.
  TermBuilder b;
  Operation *op;
  bool hasFailed = false;
  /// What each lowered value stands for.
  DenseMap<Value, Tensor> tensors;
  DenseMap<Value, Sizes> shapes;
  /// The casts that `convert` made, most of which end up unused.
  SmallVector<Operation *> bridges;

  Tensor read(Value value);
  Tensor input(unsigned operand) { return read(op->getOperand(operand)); }
  /// The one element of a tensor.
  Term scalar(Value tensor);
  /// Without its sign.
  Type getResultElement(unsigned result = 0) const;
  /// The tensor as a value of a type that TOSA's verifier would take for its own.
  Value convert(const Tensor &tensor, Type type);

  /// An error now if `condition` is known to be false, else a check at run time. As in `sw.assert`,
  /// each "{}" stands for a value.
  void require(Condition condition, const Twine &message, ArrayRef<Index> values = {});

  Term constant(Type element, double number);
  Term constant(TypedAttr attribute);
  Term term(Index index) { return {b, index.get(b)}; }
  Index index(Term integer) { return {b, integer.to(b.getIndexType()).get()}; }
  AffineExpr loop(int64_t position) { return b.getAffineDimExpr(position); }
  /// The first `count` loops.
  SmallVector<AffineExpr> loops(int64_t count);

  RankedTensorType getType(ArrayRef<Index> sizes, Type element);
  Tensor empty(const Sizes &sizes, Type element);
  Tensor filled(const Sizes &sizes, Term value);
  Tensor reshape(const Tensor &x, const Sizes &sizes);
  Tensor slice(const Tensor &x, const Sizes &offsets, const Sizes &sizes, const Sizes &strides);
  Tensor pad(const Tensor &x, const Sizes &before, const Sizes &after, Term value);

  /// `body` takes an element of each input and then the output's. Loops that the output does not
  /// use are reductions.
  using Body = function_ref<Term(Terms)>;
  Tensor generic(ArrayRef<Access> inputs, const Access &output, Body body);
  Tensor tabulate(const Sizes &sizes, Type element, ArrayRef<Access> inputs, Body body);
  /// Broadcasts as NumPy does.
  Tensor elementwise(ArrayRef<Tensor> inputs, Type element, Body body);
  Tensor convertElements(const Tensor &x, Type element);
  /// These two are for a `Body`: the value of a loop, and a checked read from anywhere.
  Index position(int64_t loop);
  Term at(const Tensor &x, ArrayRef<Index> indices);
};

/// Sums of narrow floats are kept in f32, and those of i48 in i64, which the specification allows.
Type getAccumulator(Type element);

/// Keeps an integer within the range of `element`, and converts it to that.
Term saturate(Term x, Type element, bool isUnsigned = false);
/// The specification's `apply_scale`, in i64.
Term applyScale(Term x, Term multiplier, Term shift, bool roundsTwice);
Term extremum(bool isMaximum, Term x, Term y, bool isUnsigned, tosa::NanPropagationMode nans);
/// The numbers that a block-scaled tensor stands for.
Tensor scaleBlocks(Lowering &l, const Tensor &data, const Tensor &scales, Type element);

/// The results of `l.op`. Each family gives none for an op that is not its own.
using Results = SmallVector<Tensor, 1>;
Results lowerElementwise(Lowering &l);
Results lowerContraction(Lowering &l);
Results lowerReduction(Lowering &l);
Results lowerMovement(Lowering &l);
Results lowerBlockScaledCast(Lowering &l);
/// For any op that gives a shape.
Sizes lowerShape(Lowering &l);

/// A padded input, and where the windows of a convolution or a pool lie in it.
struct Windows {
  Access input;
  /// The batch, and the number of windows along each spatial dimension.
  Sizes counts;
};

/// Loops run over the batch and the windows, and from `firstInnerLoop` on within one window. The
/// caller adds the channel's index.
Windows slideWindows(Lowering &l, const Tensor &x, ArrayRef<Index> window, ArrayRef<int64_t> pad,
                     ArrayRef<int64_t> strides, ArrayRef<int64_t> dilations, Term padding,
                     int64_t firstInnerLoop);

} // namespace stepwell::from_tosa

#endif // STEPWELL_COMPILER_INPUT_TOSA_LOWERING_H
