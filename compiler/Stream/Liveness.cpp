#include "compiler/Stream/Liveness.h"

#include "compiler/Dialect/HostCode.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace stepwell {

void Timeline::number(Operation *op) {
  int64_t start = now++;
  for (Region &region : op->getRegions())
    for (Operation &inner : region.getOps())
      number(&inner);
  spans[op] = {start, now};
}

int64_t Timeline::ready(Value value) const {
  return value.getDefiningOp() ? end(value.getDefiningOp()) : 0;
}

void LastUses::add(Value value, Operation *user, bool takes) {
  for (;; user = user->getParentOp()) {
    Use &use = in(user->getBlock(), value);
    if (use.op != user)
      use = {user};
    ++use.count;
    use.isTaken |= takes;
    if (user->getBlock() == value.getParentBlock())
      return;
  }
}

bool LastUses::isLast(Value value, Operation *user) const {
  while (uses.lookup({user->getBlock(), value}).op == user) {
    if (user->getBlock() == value.getParentBlock())
      return true;
    user = user->getParentOp();
    if (!isa<scf::IfOp>(user))
      break;
  }
  return false;
}

bool takesBuffers(Operation *op) {
  return isa<scf::ForOp, scf::WhileOp, scf::YieldOp, scf::ConditionOp>(op);
}

bool isTemporary(Value root) {
  if (!isa<MemRefType>(root.getType()))
    return false;
  if (isa<BlockArgument>(root))
    return takesBuffers(root.getParentBlock()->getParentOp());
  // Both branches give a temporary, or both give the caller's buffer.
  if (auto branch = root.getDefiningOp<scf::IfOp>()) {
    Value given = getRoot(branch.thenYield().getOperand(cast<OpResult>(root).getResultNumber()));
    return given.getParentBlock() != branch.thenBlock() || isTemporary(given);
  }
  return isa<memref::AllocOp, scf::ForOp, scf::WhileOp>(root.getDefiningOp());
}

} // namespace stepwell
