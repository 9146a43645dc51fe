#include "compiler/Dialect/HostCode.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"

namespace stepwell {

Value getRoot(Value buffer) {
  while (isa_and_present<sw::ViewOp, memref::CastOp>(buffer.getDefiningOp()))
    buffer = buffer.getDefiningOp()->getOperand(0);
  return buffer;
}

bool isSafeScalarOp(Operation *op) {
  if (op->getNumRegions() != 0 || op->getNumResults() == 0 ||
      llvm::any_of(op->getResultTypes(), llvm::IsaPred<ShapedType>))
    return false;
  // Upstream calls several of these pure, although they trap.
  if (isa<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp, arith::DivSIOp, arith::RemSIOp,
          arith::CeilDivSIOp, arith::FloorDivSIOp>(op)) {
    APInt divisor;
    return matchPattern(op->getOperand(1), m_ConstantInt(&divisor)) && divisor.isStrictlyPositive();
  }
  if (isa<affine::AffineDialect>(op->getDialect())) {
    auto map = op->getAttrOfType<AffineMapAttr>("map");
    return map && llvm::all_of(map.getValue().getResults(),
                               [](AffineExpr result) { return result.isPureAffine(); });
  }
  return isMemoryEffectFree(op);
}

Operation *rebuild(OpBuilder &builder, Operation *op, ValueRange operands, TypeRange results) {
  OperationState state(op->getLoc(), op->getName(), operands, results,
                       op->getAttrDictionary().getValue());
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  return builder.create(state);
}

} // namespace stepwell
