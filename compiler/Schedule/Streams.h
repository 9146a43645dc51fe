// How the memory behind a tensor of a kernel is walked as that tensor's dimensions are. These are
// estimates, which decide only speed: a dynamic size is taken to be some large number.

#ifndef STEPWELL_COMPILER_SCHEDULE_STREAMS_H
#define STEPWELL_COMPILER_SCHEDULE_STREAMS_H

#include "compiler/Dialect/Contraction.h"

namespace stepwell {

/// What stands for a dynamic size. It is a prime, so that it divides nothing by chance.
inline constexpr int64_t kAssumedSize = 4099;

/// Up to this stride it is quicker to load the gaps too, and drop them.
inline constexpr int64_t kLongestDenseStride = 4;

/// Whether a vector of elements this far apart is read without going lane by lane.
inline bool isDense(int64_t stride) { return stride >= -1 && stride <= kLongestDenseStride; }

struct Stream {
  enum class Kind : uint8_t {
    Memory,
    /// The elements of a reduction's result.
    Reduction,
    /// An index that is used as a number: its dimension cannot be merged with another.
    Number,
    /// The same, where it decides what is padding.
    Padding,
  };
  Kind kind;
  /// In elements, for each dimension or loop.
  SmallVector<int64_t> strides;
  /// The accesses for each element.
  double weight = 1;
  int64_t bits = 0;

  bool operator==(const Stream &) const = default;
};

using Streams = SmallVector<Stream, 0>;

SmallVector<int64_t> estimateSizes(ArrayRef<int64_t> shape);
SmallVector<int64_t> estimateLoopSizes(linalg::LinalgOp op);
/// The product of the sizes of `group`, capped so that two can be multiplied.
int64_t getGroupSize(ArrayRef<int64_t> group, ArrayRef<int64_t> sizes);

class StreamAnalysis {
public:
  /// `stored` are the ops of the kernel whose results are read from memory.
  explicit StreamAnalysis(ArrayRef<Operation *> stored = {}) : stored(stored) {}

  /// What computing `tensor` reads.
  Streams getReads(Value tensor);
  /// What an op's inputs read, by its loops.
  Streams getLoopReads(linalg::GenericOp op);
  /// What computing and storing the results of `op` touches, by the dimensions of
  /// `getWalkedTensor`.
  Streams getAccesses(Operation *op);

private:
  Streams computeReads(Value tensor);

  SmallVector<Operation *> stored;
  DenseMap<Value, Streams> reads;
};

/// The tensor whose elements the loops for `op` run over: its first result, or what it inserts.
Value getWalkedTensor(Operation *op);

/// `candidates`, less those of size 1, in the longest runs that can be walked as one.
SmallVector<Loops> mergeDimensions(ArrayRef<int64_t> candidates, ArrayRef<int64_t> sizes,
                                   const Streams &streams);

/// The cycles, roughly, that `streams` take for each element if vectors run along `group`.
double estimateAccessCost(ArrayRef<int64_t> group, ArrayRef<int64_t> sizes, const Streams &streams);

/// The loops of a reduction, in groups and in the order in which they should nest.
struct ReductionPlan {
  SmallVector<Loops> groups;
  /// Whether vectors may run along the last group, and gain by it.
  bool isVectorizable = false;
  /// Whether that beats vectors along any loop of the results.
  bool prefersOwnVectors = false;
};

ReductionPlan planReduction(linalg::GenericOp op, StreamAnalysis &analysis);

} // namespace stepwell

#endif // STEPWELL_COMPILER_SCHEDULE_STREAMS_H
