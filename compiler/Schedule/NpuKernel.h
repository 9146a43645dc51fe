// The one form of kernel that the NPU's array runs: a contraction into zeros, an elementwise op, or
// the first and then the second. Its loops come in a fixed order:
//
//   any that are parallel, m, n;  and for a contraction, any that reduce, k
//
// The last dimension of each operand is one of m, n and k, so a tile of it is rows of whole words.

#ifndef STEPWELL_COMPILER_SCHEDULE_NPUKERNEL_H
#define STEPWELL_COMPILER_SCHEDULE_NPUKERNEL_H

#include "compiler/Dialect/Npu.h"
#include "compiler/Target/NpuChip.h"

namespace stepwell {

struct NpuOperand {
  int64_t getBytes() const { return element.getIntOrFloatBitWidth() / 8; }
  bool uses(int64_t loop) const { return strides[loop] != 0; }

  Type element;
  /// In elements, for each loop.
  SmallVector<int64_t> strides;
  /// The loop along its last dimension.
  int64_t inner = 0;
  bool isUnsigned = false;
  /// Its number among the kernel's arguments.
  unsigned argument = 0;
};

struct NpuKernel {
  /// With two buffers for each, and for the result, they take 14 of a core's 16 descriptors.
  static constexpr size_t kMostInputs = 6;

  /// Nothing unless `kernel`, on tensors or with its boundary on buffers, has that form.
  static std::optional<NpuKernel> read(sw::KernelOp kernel);

  bool isContraction() const { return !factors.empty(); }
  int64_t getM() const { return parallelLoops - 2; }
  int64_t getN() const { return parallelLoops - 1; }
  int64_t getK() const { return std::ssize(sizes) - 1; }
  Type getAccumulator() const;

  /// Which of a core's two streams brings each of `inputs`. After a contraction those are the lhs's
  /// and the rhs's. Without one, the inputs of one stream have elements of one size.
  SmallVector<int64_t> getStreams() const;

  SmallVector<int64_t> sizes;
  int64_t parallelLoops = 0;
  /// The lhs and the rhs, if it is a contraction.
  SmallVector<NpuOperand, 2> factors;
  /// What the elementwise op reads, besides the contraction's result.
  SmallVector<NpuOperand> inputs;
  NpuOperand result;
  /// Takes a sum, if there is a contraction, and then an element of each input. It may be null.
  Block *body = nullptr;
};

/// Whether a core can hold elements of this type, and compute with them.
bool isNpuElement(Type type);

/// Whether a core's vector unit has this op on scalars.
bool runsOnNpuCore(Operation *op);

} // namespace stepwell

#endif // STEPWELL_COMPILER_SCHEDULE_NPUKERNEL_H
