// Writes linalg on tensors whose sizes it keeps track of, for the readers of TOSA and of ONNX.

#ifndef STEPWELL_COMPILER_INPUT_TENSORBUILDER_H
#define STEPWELL_COMPILER_INPUT_TENSORBUILDER_H

#include "compiler/Dialect/Index.h"
#include "compiler/Dialect/Term.h"

namespace stepwell::from_any {

using Sizes = SmallVector<Index>;
using Terms = ArrayRef<Term>;

/// A ranked tensor of signless elements. Sizes that are certain to be equal are the same `Index`.
struct Tensor {
  Value value;
  Sizes sizes;
  bool isUnsigned = false;
  /// Its elements as scalars of the host, if it is small and they are at hand.
  std::optional<Values> scalars = std::nullopt;

  int64_t getRank() const { return std::ssize(sizes); }
  Type getElementType() const { return cast<ShapedType>(value.getType()).getElementType(); }
  bool isFloat() const { return isa<FloatType>(getElementType()); }
};

/// An operand of a `linalg.generic`.
struct Access {
  Tensor tensor;
  SmallVector<AffineExpr> indices;
};

class TensorBuilder {
public:
  explicit TensorBuilder(Operation *before) : b(before) {}
  virtual ~TensorBuilder() = default;

  TermBuilder b;
  /// The casts that `convert` made, most of which end up unused.
  SmallVector<Operation *> bridges;

  /// The tensor as a value of a type that differs only in its sign and its static sizes.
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
  /// Broadcasts as NumPy does. `Broadcast` has the result's sizes, and where to read each input.
  struct Broadcast {
    Sizes sizes;
    SmallVector<Access> accesses;
  };
  Broadcast broadcast(ArrayRef<Tensor> inputs);
  Tensor elementwise(ArrayRef<Tensor> inputs, Type element, Body body);
  Tensor convertElements(const Tensor &x, Type element);
  /// These two are for a `Body`: the value of a loop, and a checked read from anywhere.
  Index position(int64_t loop);
  Term at(const Tensor &x, ArrayRef<Index> indices);

protected:
  /// What is being built, as messages call it.
  virtual std::string getSubject() const = 0;
  virtual void reject(const std::string &message) = 0;
};

/// Sums of narrow floats are kept in f32, and those of i48 in i64.
Type getAccumulator(Type element);

} // namespace stepwell::from_any

#endif // STEPWELL_COMPILER_INPUT_TENSORBUILDER_H
