// Moves the host's arithmetic and checks ahead of the commands that they do not depend on:
//   sw.dispatch @a; %n = arith.muli ..; sw.assert ..; sw.dispatch @b
//   ->  %n = arith.muli ..; sw.assert ..; sw.dispatch @a; sw.dispatch @b
// Then sizes are known in time to plan one arena, commands come in long runs, and a call that is
// wrong fails before it has done any work or updated a global in place.

#include "compiler/Dialect/HostCode.h"
#include "compiler/Stream/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace stepwell {
#define GEN_PASS_DEF_HOISTSCALARSPASS
#include "compiler/Stream/Passes.h.inc"

/// Whether `op` may move, but must stay behind the checks before it: it is one, or it divides.
static bool isOrdered(Operation *op) {
  return isa<sw::AssertOp>(op) ||
         (isa<arith::ArithDialect>(op->getDialect()) && !isSafeScalarOp(op));
}

static bool storesGlobal(Operation *op) {
  return op
      ->walk([](memref::CopyOp copy) {
        return WalkResult(failure(getRoot(copy.getTarget()).getDefiningOp<sw::GlobalBufferOp>()));
      })
      .wasInterrupted();
}

static void hoist(Block *block) {
  // Each op that stays opens a group, and one that moves joins the end of the earliest it can.
  SmallVector<SmallVector<Operation *, 1>> groups(1);
  DenseMap<Operation *, size_t> groupOf;
  size_t lastOrdered = 0;
  DenseSet<Value> checked;
  for (Operation &op : llvm::make_early_inc_range(*block)) {
    if (auto check = dyn_cast<sw::AssertOp>(op);
        check && !checked.insert(check.getCondition()).second) {
      check.erase();
      continue;
    }
    size_t group = 0;
    for (Value operand : op.getOperands())
      group = std::max(group, groupOf.lookup(operand.getDefiningOp()));
    if (isOrdered(&op)) {
      group = lastOrdered = std::max(group, lastOrdered);
    } else if (!isSafeScalarOp(&op)) {
      group = groups.size();
      groups.emplace_back();
      if (storesGlobal(&op))
        lastOrdered = group;
    }
    groups[group].push_back(&op);
    groupOf[&op] = group;
  }
  for (ArrayRef<Operation *> group : groups)
    for (Operation *op : group)
      op->moveBefore(block, block->end());
}

namespace {
struct HoistScalars : impl::HoistScalarsPassBase<HoistScalars> {
  void runOnOperation() override { getOperation().walk(hoist); }
};
} // namespace
} // namespace stepwell
