// A `linalg` op at run time: its operands and the sizes of its loops.

#ifndef STEPWELL_SIMULATOR_OPS_STRUCTURED_H
#define STEPWELL_SIMULATOR_OPS_STRUCTURED_H

#include "simulator/Interpreter/AffineFunction.h"
#include "simulator/Interpreter/Translator.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace stepwell::sim {

/// An operand as the loops see it. If its map is linear, the element at a point of the loops lies
/// at `start` plus the sum of each index times its step.
struct LoopOperand {
  /// Throws if a linear map leaves the array. No loop may be empty.
  LoopOperand(Array array, const AffineFunction &map, ArrayRef<int64_t> loops);

  Array array;
  int64_t start = 0;
  Sizes steps;
};

/// The size of each loop, from the dimensions that it indexes by itself. Throws if they differ.
Sizes findLoopSizes(ArrayRef<AffineMap> maps, ArrayRef<const Array *> operands);

/// Computes the last operand from the first two.
using Contraction = std::function<void(Machine &, ArrayRef<int64_t> loops, ArrayRef<LoopOperand>)>;

/// Null unless the op sums products, in which case this gives the bits that its body would.
Contraction matchContraction(linalg::LinalgOp op);

void translateStructured(Translator &t, linalg::LinalgOp op);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_OPS_STRUCTURED_H
