// What the lowerings of TOSA's ops are written with. Each computes its result's sizes from its
// operands', so dynamic sizes and results of unknown rank need no code of their own.
//
// Upstream's patterns take few dynamic sizes, no run-time zero points and no shape ops, and their
// driver first folds `x * 0`, which loses a NaN.

#ifndef STEPWELL_COMPILER_INPUT_TOSA_LOWERING_H
#define STEPWELL_COMPILER_INPUT_TOSA_LOWERING_H

#include "compiler/Input/TensorBuilder.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"

namespace stepwell::from_tosa {

using namespace from_any;

class Lowering : public TensorBuilder {
public:
  explicit Lowering(Operation *root) : TensorBuilder(root), op(root) {}

  /// The op that is being lowered, before which `b` inserts.
  Operation *op;
  bool hasFailed = false;
  /// What each lowered value stands for.
  DenseMap<Value, Tensor> tensors;
  DenseMap<Value, Sizes> shapes;

  Tensor read(Value value);
  Tensor input(unsigned operand) { return read(op->getOperand(operand)); }
  /// The one element of a tensor.
  Term scalar(Value tensor);
  /// Without its sign.
  Type getResultElement(unsigned result = 0) const;

private:
  std::string getSubject() const override { return op->getName().getStringRef().str(); }
  void reject(const std::string &message) override;
};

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
