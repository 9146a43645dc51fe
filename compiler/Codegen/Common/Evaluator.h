// Computes a vector of any tensor of a kernel, at any position, from the kernel's buffers. This is
// all that fusion needs of codegen: an op in a kernel is evaluated where its user reads it.
//
//   read(exp(transpose(x)), [i, j..j+8])  ->  math.exp(8 loads from x[j..j+8, i])
//
// What has been computed is reused wherever it is still in scope.

#ifndef STEPWELL_COMPILER_CODEGEN_COMMON_EVALUATOR_H
#define STEPWELL_COMPILER_CODEGEN_COMMON_EVALUATOR_H

#include "compiler/Codegen/Common/Coordinate.h"
#include "compiler/Codegen/Common/Vectors.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace stepwell {

/// What is left of a loop of dynamic length goes this many lanes at a time.
inline constexpr int64_t kTailLanes = 8;

struct Lanes {
  int64_t count = 1;
  /// If set, only these lanes are inside the tensor, and at least one is. The others touch no
  /// memory and hold anything.
  Value mask;
};

/// Computes the reductions of a kernel, as the evaluator comes to need their elements.
class Reductions {
public:
  virtual ~Reductions() = default;

  /// The results of `op` at `loops`, of which the reduced ones are unknown.
  virtual Values reduce(linalg::GenericOp op, ArrayRef<Coordinate> loops, ValueRange initial,
                        Lanes lanes) = 0;
  /// The same for several elements, whose values follow one another in `initial` and in the result.
  /// Nothing, unless they gain from sharing their loops.
  virtual Values reduceTogether(linalg::GenericOp op, ArrayRef<Position> rows, ValueRange initial,
                                Lanes lanes) {
    return {};
  }
  /// Whether an earlier grid has read the inputs of `op`, and left its results in parts.
  virtual bool isStaged(Operation *op) const = 0;
  /// Null unless a reduction has computed these elements, and kept them.
  virtual Value readKeptRow(Value tensor, ArrayRef<Coordinate> position, Lanes lanes) {
    return nullptr;
  }
};

class Evaluator {
public:
  /// Emits the sizes and views of every tensor, so `b` must be outside any loop, branch or grid,
  /// and after the kernel's last op.
  Evaluator(Emitter &b, sw::KernelOp kernel);

  ArrayRef<Index> getSizes(Value tensor) const { return sizes.at(tensor); }
  ArrayRef<Index> getLoopSizes(Operation *generic) const { return loopSizes.at(generic); }

  /// A vector of `lanes.count` elements, or a scalar if that is 1.
  Value read(Value tensor, ArrayRef<Coordinate> position, Lanes lanes);

  /// Takes `value` as these elements of `tensor`, the result of the kernel's main op. Computes the
  /// ops after it, and stores the kernel's results. Do so once for each element.
  void finish(Value tensor, ArrayRef<Coordinate> position, Value value, Lanes lanes);

  /// Computes and stores the kernel's results at this position of `getWalkedTensor(root)`.
  void storeResults(ArrayRef<Coordinate> position, Lanes lanes);

  /// Access to a tensor that has a buffer, as it is now.
  Value load(Value tensor, ArrayRef<Coordinate> position, Lanes lanes);
  void store(Value tensor, ArrayRef<Coordinate> position, Value value, Lanes lanes);

  /// Computes, before a loop, all that does not depend on the coordinates that are still unknown.
  void hoist(Value tensor, ArrayRef<Coordinate> position, Lanes lanes);

  /// Loads, as squares that are transposed in registers, whatever is contiguous from one of these
  /// rows to the next and not along their lanes. It may also prefetch what the next lanes need.
  void preloadSquares(Value tensor, ArrayRef<Position> rows, Lanes lanes, bool prefetches);

  /// Computes the reductions that these rows need, in loops that they share.
  void reduceRows(Value tensor, ArrayRef<Position> rows, Lanes lanes);

  /// A scalar where all lanes hold the same. So do the functions below.
  Value evaluate(Value tensor, ArrayRef<Coordinate> position, Lanes lanes);
  Values evaluateInputs(linalg::GenericOp op, ArrayRef<Coordinate> loops, Lanes lanes);

  /// The loops of a linalg op at a position of an operand that is indexed plainly, and back. Loops
  /// that do not index the operand are unknown, unless their size is 1.
  Position getLoops(OpOperand &operand, ArrayRef<Coordinate> position) const;
  Position getPosition(OpOperand &operand, ArrayRef<Coordinate> loops, int64_t lanes);

  Emitter &b;
  CoordinateMath math;
  /// What computes reductions. A kernel that has one besides its main op needs it.
  Reductions *reducer = nullptr;
  /// Whether the results are too large for any cache.
  Condition streamsResults = false;
  /// Whether a scalar in the padding reads some element, and drops it. With no branch around
  /// each, neighbours can be loaded together.
  bool clampsPads = false;

private:
  struct Computed {
    Position position;
    Lanes lanes;
    Value value;
    Block *block;
  };
  /// Says whether to go on to the operands.
  using Visitor = function_ref<bool(Value, ArrayRef<Coordinate>)>;

  Value lookUp(Value tensor, ArrayRef<Coordinate> position, Lanes lanes);
  void remember(Value tensor, ArrayRef<Coordinate> position, Lanes lanes, Value value);
  Value compute(Value tensor, ArrayRef<Coordinate> position, Lanes lanes);
  Value computeGeneric(OpResult result, ArrayRef<Coordinate> position, Lanes lanes);
  Values evaluateDestinations(linalg::GenericOp op, ArrayRef<Coordinate> loops, Lanes lanes);
  Value computePad(tensor::PadOp pad, ArrayRef<Coordinate> position, Lanes lanes);
  Position getSourcePosition(Operation *view, ArrayRef<Coordinate> position, int64_t lanes);
  Position getPositionInWhole(OffsetSizeAndStrideOpInterface slice,
                              const llvm::SmallBitVector &dropped, Value whole,
                              ArrayRef<Coordinate> position, int64_t lanes);
  Position reshape(Value from, Value to, Operation *view, ArrayRef<Coordinate> position,
                   int64_t lanes);
  void visit(Value tensor, ArrayRef<Coordinate> position, int64_t lanes, Visitor visitor);

  Operation *root;
  DenseMap<Value, SmallVector<Index>> sizes;
  DenseMap<Operation *, SmallVector<Index>> loopSizes;
  DenseMap<Value, Address> memory;
  DenseMap<Value, SmallVector<Computed, 0>> computed;
  /// The tensor that `finish` was given, and its value.
  std::pair<Value, Value> given;
};

/// Drops a kernel's ops on tensors and its schedule, once loops have taken their place.
void eraseComputation(sw::KernelOp kernel);

/// `value` as a vector of `lanes`, or as a scalar if that is 1.
Value spread(Emitter &b, Value value, int64_t lanes);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_COMMON_EVALUATOR_H
