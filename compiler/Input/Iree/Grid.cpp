// A dispatch that steps by the number of workgroups is right on any grid, so it gets a grid of one:
//   scf.for %i = id * 8 to 1024 step count * 8  ->  scf.for %i = 0 to 1024 step 8
// Any other use of an id needs a loop over the grid that the dispatch's export gives.

#include "compiler/Input/Iree/Grid.h"

#include "compiler/Input/Iree/IreeOps.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace stepwell::iree {

/// Whether `op` gives the same in every workgroup, wherever it stands in the dispatch.
static bool isUniform(Operation *op) {
  if (auto load = dyn_cast<LoadOp>(op))
    return !load.getView().getType().getIsWritable();
  return op->getNumRegions() == 0 && !isa<WorkgroupIdOp, WorkgroupCountOp>(op);
}

FailureOr<Operation *> hoistInterface(Block &body) {
  WalkResult walk = body.walk([&](SubspanOp subspan) -> WalkResult {
    if (subspan->getBlock() == &body)
      return success();
    return subspan.emitError("a subspan cannot be under control flow; move it out");
  });
  if (walk.wasInterrupted())
    return failure();

  llvm::DenseSet<Operation *> needed;
  SmallVector<Operation *> hoisted;
  Operation *rest = nullptr;
  for (Operation &op : llvm::reverse(body)) {
    if (!isa<SubspanOp, WorkloadOrdinalOp>(op) && !needed.contains(&op)) {
      rest = &op;
      continue;
    }
    if (!isUniform(&op))
      return op.emitError("the offset and sizes of a subspan cannot depend on this");
    hoisted.push_back(&op);
    for (Value operand : op.getOperands())
      needed.insert(operand.getDefiningOp());
  }
  for (Operation *op : llvm::reverse(hoisted))
    op->moveBefore(rest);
  return rest;
}

Values emitGridSize(Emitter &b, Region &count, ArrayRef<Value> workload) {
  if (count.empty() || !count.getOps<AutomaticCountOp>().empty())
    return {};
  IRMapping mapping;
  for (BlockArgument argument : count.getArguments()) {
    Value value;
    if (argument.getType().isIndex() && !workload.empty())
      value = workload.consume_front();
    if (!value && !argument.use_empty())
      return {};
    mapping.map(argument, value);
  }
  Operation *end = count.front().getTerminator();
  if (!llvm::equal(end->getOperandTypes(), SmallVector<Type>(3, b.getIndexType())))
    return {};
  for (Operation &op : count.front().without_terminator())
    b.clone(op, mapping);
  return llvm::map_to_vector(end->getOperands(), [&](Value size) { return mapping.lookup(size); });
}

/// Whether `value`, perhaps scaled, is only ever a loop's lower bound or step.
static bool onlyPacesLoops(Value value, bool mayScale = true) {
  return llvm::all_of(value.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (auto loop = dyn_cast<scf::ForOp>(user))
      return &use == &loop.getLowerBoundMutable() || &use == &loop.getStepMutable();
    return mayScale && isa<affine::AffineApplyOp, arith::MulIOp>(user) &&
           onlyPacesLoops(user->getResult(0), false);
  });
}

LogicalResult expandGrid(Block &body, function_ref<Values(Emitter &)> getSize) {
  std::array<Values, 3> ids;
  std::array<Values, 3> counts;
  body.walk([&](Operation *op) {
    if (auto id = dyn_cast<WorkgroupIdOp>(op); id && !id.use_empty())
      ids[id.getDimension()].push_back(id);
    else if (auto count = dyn_cast<WorkgroupCountOp>(op); count && !count.use_empty())
      counts[count.getDimension()].push_back(count);
  });
  FailureOr<Operation *> first = hoistInterface(body);
  if (failed(first))
    return failure();
  Emitter b((*first)->getLoc(), *first);
  std::optional<Values> size;
  for (size_t axis : {2, 1, 0}) {
    if (ids[axis].empty() && counts[axis].empty())
      continue;
    bool isStrided =
        !counts[axis].empty() && llvm::all_of(llvm::concat<Value>(ids[axis], counts[axis]),
                                              [](Value value) { return onlyPacesLoops(value); });
    if (!isStrided && !size)
      size = getSize(b);
    bool isGiven = !isStrided && !size->empty();
    if (!isGiven && counts[axis].empty())
      return emitError(ids[axis].front().getLoc())
             << "this dispatch does not say how many workgroups there are; give it with its "
             << "`hal.executable.export`, whose count region computes that";
    Value id = Index(0).get(b);
    Value count = isGiven ? (*size)[axis] : Index(1).get(b);
    if (isGiven) {
      auto loop = scf::ForOp::create(b, id, count, Index(1).get(b));
      Block *outer = loop->getBlock();
      loop.getBody()->getOperations().splice(loop.getBody()->begin(), outer->getOperations(),
                                             std::next(loop->getIterator()),
                                             outer->getTerminator()->getIterator());
      b.setInsertionPointToStart(loop.getBody());
      id = loop.getInductionVar();
    }
    for (Value value : ids[axis])
      value.replaceAllUsesWith(id);
    for (Value value : counts[axis])
      value.replaceAllUsesWith(count);
  }
  body.walk([](Operation *op) {
    if (isa<WorkgroupIdOp, WorkgroupCountOp>(op))
      op->erase();
  });
  return success();
}

} // namespace stepwell::iree
