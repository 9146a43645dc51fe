// Recognises a contraction by its indexing maps and its body, whatever the op is called.
//
//   out[b, m, n] += widen(x[b, m, k]) * widen(w[n, k])
//
// Here b and m index only x and are adjacent wherever they appear, so they form one group that can
// be walked as a single dimension: this is a plain matmul with b * m rows. A convolution is one
// too, with a window in an index:
//
//   out[m, n] += x[2 * m + tap, k] * w[tap, k, n]

#ifndef STEPWELL_COMPILER_DIALECT_CONTRACTION_H
#define STEPWELL_COMPILER_DIALECT_CONTRACTION_H

#include "compiler/Dialect/Sw.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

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

/// The multiplication, if `op` has one result, and adds a product to it in a reduction.
Operation *matchMultiplyAdd(linalg::LinalgOp op);

/// The tensor that a chain of reshapes and casts ending in `tensor` starts from.
Value lookThroughReshapes(Value tensor);

/// Whether `tensor` is one of its kernel's arguments, or a reshape of one.
bool isInMemory(Value tensor);

/// Whether elementwise ops compute `tensor` from one of a narrower type, as they dequantise
/// weights.
bool isWidened(Value tensor);

/// How the loops of a contraction move through a tensor. Each moves along at most one dimension.
struct Access {
  struct Term {
    int64_t loop;
    int64_t step;
  };
  /// A dimension, whose index is `start` plus the sum of its terms.
  struct Dimension {
    /// Or `ShapedType::kDynamic`.
    int64_t size;
    int64_t start = 0;
    SmallVector<Term, 2> terms = {};
    /// Whether the index is one loop, which runs over all of the dimension.
    bool isWhole = false;
  };
  /// Where one loop moves.
  struct Move {
    int64_t dimension;
    int64_t step;
  };

  Value tensor;
  SmallVector<Dimension> dimensions;

  std::optional<Move> find(int64_t loop) const;
  bool hasWindow() const;
};

/// The tensor that an operand's elements come from. Of the inputs of an elementwise op, it is the
/// one with the most dimensions: the weights, and not their scales.
struct Source : Access {
  /// If set, its offsets are to be added to the indices.
  tensor::ExtractSliceOp slice;
  bool isInMemory = false;
  bool isPadded = false;
  /// Whether the operand's elements are those in memory, and a vector of them can be loaded.
  bool isPlain = false;
};

class Contraction {
public:
  /// Operand 0 and 1 are the inputs.
  static constexpr unsigned kOutput = 2;

  /// Refuses a convolution in which few filters read each pixel, such as a depthwise one.
  static std::optional<Contraction> match(Operation *op);
  /// Takes those too.
  static std::optional<Contraction> matchAny(Operation *op);

  linalg::LinalgOp getOp() const { return op; }
  Value getOperand(unsigned operand) const { return op->getOperand(operand); }
  Type getElementType(unsigned operand) const;
  bool isUnsigned(unsigned input) const { return unsignedInputs[input]; }

  const Access &getAccess(unsigned operand) const { return accesses[operand]; }
  /// The output's is the result itself.
  const Source &getSource(unsigned operand) const { return sources[operand]; }
  bool indexes(int64_t loop, unsigned operand) const;
  bool isReduction(int64_t loop) const { return !indexes(loop, kOutput); }
  /// Whether `loop` can be among the rows (if `input` is the lhs) or the columns (the rhs).
  bool belongsTo(int64_t loop, unsigned input) const;

  /// The product of these loops' sizes, or `ShapedType::kDynamic`.
  int64_t getStaticSize(ArrayRef<int64_t> loops) const;
  /// Whether a step of the last of `loops` is a step of one element in the operand's source.
  bool isContiguous(ArrayRef<int64_t> loops, unsigned operand) const;
  /// Whether `loops`, flattened, move through the operand's source with one stride.
  bool isFlat(ArrayRef<int64_t> loops, unsigned operand) const;

  /// All loops but those of size 1, in the longest runs that every operand can flatten.
  SmallVector<Loops> getGroups() const;

private:
  bool isDirectlyInside(int64_t outer, int64_t inner, const Access &access) const;

  linalg::LinalgOp op;
  SmallVector<int64_t> loopSizes;
  std::array<Access, 3> accesses;
  std::array<Source, 3> sources;
  std::array<bool, 2> unsignedInputs = {};
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_DIALECT_CONTRACTION_H
