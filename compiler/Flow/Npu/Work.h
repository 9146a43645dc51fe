// Finds the ops of host code that can be one kernel on an NPU's array.

#ifndef STEPWELL_COMPILER_FLOW_NPU_WORK_H
#define STEPWELL_COMPILER_FLOW_NPU_WORK_H

#include "compiler/Dialect/Contraction.h"

namespace stepwell {

/// Those ops as one nest of loops. Each access is to a tensor of the host, or to a scalar.
struct NpuWork {
  /// The contraction `op`, with as much as possible of what is then done to its result.
  static std::optional<NpuWork> findAfter(linalg::GenericOp op);
  /// The elementwise `op`, with those that only it reads.
  static std::optional<NpuWork> findBefore(linalg::GenericOp op);

  SmallVector<int64_t> sizes;
  /// Empty without a contraction.
  SmallVector<Access, 2> factors;
  std::array<bool, 2> isUnsigned = {};
  /// What the instruction takes, which may be wider than either factor.
  Type operandType;
  SmallVector<Access> inputs;
  Access result;
  /// Computes an element of the result from a sum, if there are factors, and from one of each
  /// input.
  std::unique_ptr<Block> body;
};

/// Whether `op` does more than move and convert elements.
bool computes(Operation *op);

/// Why the array cannot run an op that `computes`. Empty if it can.
std::string findNpuObstacle(Operation *op);

} // namespace stepwell

#endif // STEPWELL_COMPILER_FLOW_NPU_WORK_H
