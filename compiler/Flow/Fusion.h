// Decides which ops of a block share a kernel. It changes no IR, and merges no bodies: a kernel is
// a small graph of the ops as they were written.

#ifndef STEPWELL_COMPILER_FLOW_FUSION_H
#define STEPWELL_COMPILER_FLOW_FUSION_H

#include "compiler/Dialect/Sw.h"

namespace stepwell {

struct Fusion {
  /// The op that gives the kernel's results.
  Operation *root;
  /// The other ops, in the order of the block. One that only moves elements may be in several
  /// kernels.
  SmallVector<Operation *> producers;
  /// The operands, of the root or of a producer, that are computed in the kernel. The other tensors
  /// are its arguments.
  DenseSet<OpOperand *> fused;
};

/// Whether `op` makes a tensor by running on a device.
bool isComputation(Operation *op);

/// Whether an op reads the elements of `operand`, and not only its sizes.
bool needsData(OpOperand &operand);

/// Whether `operand` is a destination that is a fill. Each kernel makes its own copy of that.
bool startsAsFill(OpOperand &operand);

/// The kernels that compute all that the rest of `block` needs, last first.
SmallVector<Fusion, 0> planFusion(Block &block, sw::TargetAttr target);

} // namespace stepwell

#endif // STEPWELL_COMPILER_FLOW_FUSION_H
