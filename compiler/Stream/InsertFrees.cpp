// Frees each temporary after its last use, on every path that does not hand it over:
//   scf.if %c { yield %old } else { dispatch ins(%old) outs(%new); yield %new }
//   ->  scf.if %c { yield %old } else { dispatch ..; memref.dealloc %old; yield %new }
// A call that fails needs nothing: the runtime frees whatever it holds.

#include "compiler/Dialect/HostCode.h"
#include "compiler/Stream/Liveness.h"
#include "compiler/Stream/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace stepwell {
#define GEN_PASS_DEF_INSERTFREESPASS
#include "compiler/Stream/Passes.h.inc"

static void freeIn(Block *block, Value temporary, LastUses &lastUses) {
  LastUses::Use last = lastUses.in(block, temporary);
  OpBuilder builder(temporary.getContext());
  if (last.isTaken) {
    if (!isa<scf::IfOp>(last.op))
      return;
    for (Region &side : last.op->getRegions()) {
      scf::IfOp::ensureTerminator(side, builder, last.op->getLoc());
      freeIn(&side.front(), temporary, lastUses);
    }
    return;
  }
  if (last.op)
    builder.setInsertionPointAfter(last.op);
  else if (block == temporary.getParentBlock())
    builder.setInsertionPointAfterValue(temporary);
  else
    builder.setInsertionPointToStart(block);
  memref::DeallocOp::create(builder, temporary.getLoc(), temporary);
}

namespace {
struct InsertFrees : impl::InsertFreesPassBase<InsertFrees> {
  void runOnOperation() override {
    SetVector<Value> temporaries;
    LastUses lastUses;
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      for (Value operand : op->getOperands())
        if (Value root = getRoot(operand); temporaries.contains(root))
          lastUses.add(root, op, takesBuffers(op));
      temporaries.insert_range(llvm::make_filter_range(op->getResults(), isTemporary));
      for (Region &region : op->getRegions())
        temporaries.insert_range(llvm::make_filter_range(region.getArguments(), isTemporary));
    });
    for (Value temporary : temporaries)
      freeIn(temporary.getParentBlock(), temporary, lastUses);
  }
};
} // namespace
} // namespace stepwell
