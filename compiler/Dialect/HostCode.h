// What the passes over host code share.

#ifndef STEPWELL_COMPILER_DIALECT_HOSTCODE_H
#define STEPWELL_COMPILER_DIALECT_HOSTCODE_H

#include "compiler/Dialect/Sw.h"

namespace stepwell {

/// The buffer that `buffer` is, or is a view of.
Value getRoot(Value buffer);

/// Whether `op` computes scalars and is harmless on any operands, so that it may run ahead of the
/// checks before it.
bool isSafeScalarOp(Operation *op);

/// A copy of `op` with other operands and result types, which takes its regions.
Operation *rebuild(OpBuilder &builder, Operation *op, ValueRange operands, TypeRange results);

/// On a dispatch: the numbers of the operands of which its kernel touches only a part.
inline constexpr StringLiteral kPartialAttr = "partial";

inline bool isPartial(OpOperand &operand) {
  auto numbers = operand.getOwner()->getAttrOfType<DenseI64ArrayAttr>(kPartialAttr);
  return numbers && llvm::is_contained(numbers.asArrayRef(), operand.getOperandNumber());
}

/// Whether an earlier operand is the same buffer, whose bytes then count once.
inline bool isRepeated(OpOperand &operand) {
  auto dispatch = dyn_cast<sw::DispatchOp>(operand.getOwner());
  return dispatch && operand.getOperandNumber() < dispatch.getInputs().size() &&
         llvm::is_contained(dispatch.getInputs().take_front(operand.getOperandNumber()),
                            operand.get());
}

} // namespace stepwell

#endif // STEPWELL_COMPILER_DIALECT_HOSTCODE_H
