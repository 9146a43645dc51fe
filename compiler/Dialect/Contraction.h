// Recognises a contraction by its indexing maps and its body, whatever the op is called.
//
//   out[b, m, n] += widen(x[b, m, k]) * widen(w[n, k])
//
// Here b and m index only x and are adjacent wherever they appear, so they form one group that can
// be walked as a single dimension: this is a plain matmul with b * m rows.

#ifndef STEPWELL_COMPILER_DIALECT_CONTRACTION_H
#define STEPWELL_COMPILER_DIALECT_CONTRACTION_H

#include "compiler/Dialect/Sw.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace stepwell {

/// Loops of a linalg op, outermost first.
using Loops = SmallVector<int64_t, 2>;

/// A value that reaches the multiplication through casts that lose nothing.
struct Widened {
  Value source;
  /// Whether the source is an integer read as unsigned.
  bool isUnsigned = false;
};

/// Looks through every exact cast above `value`.
Widened lookThroughWidening(Value value);

class Contraction {
public:
  /// Operand 0 and 1 are the inputs.
  static constexpr unsigned kOutput = 2;

  static std::optional<Contraction> match(Operation *op);

  linalg::LinalgOp getOp() const { return op; }
  Value getOperand(unsigned operand) const { return op->getOperand(operand); }
  Type getElementType(unsigned operand) const;
  bool isUnsigned(unsigned input) const { return unsignedInputs[input]; }

  /// The loop that indexes each dimension of `operand`.
  ArrayRef<int64_t> getLoops(unsigned operand) const { return operandLoops[operand]; }
  bool indexes(int64_t loop, unsigned operand) const;
  bool isReduction(int64_t loop) const { return !indexes(loop, kOutput); }

  /// The product of these loops' sizes, or `ShapedType::kDynamic`.
  int64_t getStaticSize(ArrayRef<int64_t> loops) const;
  /// Whether a step of the flattened `group` is a step of one element in `operand`.
  bool isContiguous(ArrayRef<int64_t> group, unsigned operand) const;

  /// All loops but those of size 1, in the longest runs that every operand can flatten.
  SmallVector<Loops> getGroups() const;

private:
  SmallVector<int64_t> getLoopsThatMove(unsigned operand) const;

  linalg::LinalgOp op;
  SmallVector<int64_t> loopSizes;
  std::array<SmallVector<int64_t>, 3> operandLoops;
  std::array<bool, 2> unsignedInputs = {};
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_DIALECT_CONTRACTION_H
