#include "compiler/Constants/Promote.h"

#include "compiler/Dialect/Index.h"
#include "compiler/Input/Iree/IreeOps.h"

#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace stepwell {

StringAttr getAccessedGlobal(Operation *op) {
  if (!isa<iree::GlobalLoadOp, iree::GlobalStoreOp, ml_program::GlobalLoadOp,
           ml_program::GlobalLoadConstOp, ml_program::GlobalStoreOp>(op))
    return nullptr;
  return op->getAttrOfType<SymbolRefAttr>("global").getLeafReference();
}

/// Makes `op`, a branch or a loop, return the new values of the globals in `stored` as well.
static LogicalResult carryThrough(Operation *op, ArrayRef<StringAttr> stored,
                                  GlobalValues &values) {
  auto current = [&] {
    return Values(llvm::map_range(stored, [&](StringAttr name) { return values[name]; }));
  };
  auto assign = [&](ValueRange all) {
    for (auto [name, value] : llvm::zip_equal(stored, all.take_back(stored.size())))
      values[name] = value;
  };
  bool isLoop = isa<scf::ForOp, scf::WhileOp>(op);
  Values before = current();
  TypeRange types = ValueRange(before).getTypes();
  Emitter b(op->getLoc(), op->getContext());
  for (Region &region : op->getRegions()) {
    if (region.empty()) {
      b.createBlock(&region);
      scf::YieldOp::create(b);
    }
    if (isLoop)
      region.addArguments(types, SmallVector<Location>(types.size(), op->getLoc()));
    assign(isLoop ? ValueRange(region.getArguments()) : ValueRange(before));
    if (failed(promoteGlobals(region.front(), values)))
      return failure();
    Operation *terminator = region.front().getTerminator();
    terminator->insertOperands(terminator->getNumOperands(), current());
  }

  OperationState state(op->getLoc(), op->getName(), op->getOperands(), op->getResultTypes(),
                       op->getAttrs());
  state.addTypes(types);
  if (isLoop)
    state.addOperands(before);
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  b.setInsertionPoint(op);
  ResultRange results = b.OpBuilder::create(state)->getResults();
  op->replaceAllUsesWith(results.drop_back(stored.size()));
  op->erase();
  assign(results);
  return success();
}

LogicalResult promoteGlobals(Block &block, GlobalValues &values) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (auto found = values.find(getAccessedGlobal(&op)); found != values.end()) {
      if (isStore(&op))
        found->second = op.getOperand(0);
      else
        op.getResult(0).replaceAllUsesWith(found->second);
      op.erase();
      continue;
    }
    SetVector<StringAttr> stored;
    op.walk([&](Operation *inner) {
      if (StringAttr name = getAccessedGlobal(inner); values.contains(name) && isStore(inner))
        stored.insert(name);
    });
    if (stored.empty()) {
      for (Region &region : op.getRegions())
        for (Block &inner : region)
          std::ignore = promoteGlobals(inner, values);
    } else if (!isa<scf::IfOp, scf::IndexSwitchOp, scf::ForOp, scf::WhileOp>(op)) {
      return op.emitError() << "@" << stored.front().strref() << " cannot be stored to inside '"
                            << op.getName() << "'; use `scf.for`, `scf.while` or `scf.if`";
    } else if (failed(carryThrough(&op, stored.getArrayRef(), values))) {
      return failure();
    }
  }
  return success();
}

} // namespace stepwell
