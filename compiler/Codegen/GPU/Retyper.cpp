#include "compiler/Codegen/GPU/Retyper.h"

#include "compiler/Dialect/HostCode.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace stepwell {

Values Retyper::getParts(Value value) const {
  return isReplaced(value.getType()) ? parts.at(value) : Values{value};
}

Values Retyper::flatten(ValueRange values) const {
  Values flat;
  for (Value value : values)
    flat.append(getParts(value));
  return flat;
}

void Retyper::assign(ValueRange old, ValueRange flat) {
  for (Value value : old) {
    size_t count = convert(value.getType()).size();
    if (count > 0)
      parts[value] = flat.take_front(count);
    else
      value.replaceAllUsesWith(flat.front());
    flat = flat.drop_front(std::max<size_t>(count, 1));
  }
}

/// A select or a shuffle, which treats each part alike.
Values Retyper::rewriteMove(Operation *op) {
  if (auto choice = dyn_cast<arith::SelectOp>(op)) {
    Values results = getParts(choice.getTrueValue());
    for (auto [result, other] : llvm::zip_equal(results, getParts(choice.getFalseValue())))
      result = b.createOrFold<arith::SelectOp>(choice.getCondition(), result, other);
    return results;
  }
  auto shuffle = cast<gpu::ShuffleOp>(op);
  Values results = getParts(shuffle.getValue());
  for (Value &result : results)
    result = gpu::ShuffleOp::create(b, result, shuffle.getOffset(), shuffle.getWidth(),
                                    shuffle.getMode())
                 .getShuffleResult();
  return results;
}

void Retyper::run(Block &block) {
  for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block))) {
    auto isGone = [&](Type type) { return isReplaced(type); };
    bool changes =
        llvm::any_of(op->getOperandTypes(), isGone) || llvm::any_of(op->getResultTypes(), isGone);
    b.setInsertionPoint(op);
    b.setLoc(op->getLoc());
    if (changes && op->hasTrait<OpTrait::IsTerminator>()) {
      op->setOperands(flatten(op->getOperands()));
    } else if (changes && op->getNumRegions() == 0) {
      Values results = isa<arith::SelectOp, gpu::ShuffleOp>(op) ? rewriteMove(op) : rewrite(op);
      assign(op->getResults().take_front(), results);
      replaced.push_back(op);
    } else if (changes) {
      SmallVector<Type> types;
      for (Type type : op->getResultTypes())
        types.append(isReplaced(type) ? convert(type) : SmallVector<Type, 2>{type});
      replaced.push_back(op);
      op = rebuild(b, op, flatten(op->getOperands()), types);
      assign(replaced.back()->getResults(), op->getResults());
    }

    for (Region &region : op->getRegions()) {
      for (Block &inner : region) {
        for (BlockArgument argument : llvm::to_vector(inner.getArguments()))
          for (auto [i, type] : llvm::enumerate(convert(argument.getType())))
            parts[argument].push_back(
                inner.insertArgument(argument.getArgNumber() + 1 + i, type, argument.getLoc()));
        run(inner);
      }
    }
  }
}

void Retyper::run() {
  run(launch.getBody().front());
  for (Operation *op : replaced)
    op->dropAllReferences();
  for (Operation *op : replaced)
    op->erase();
  launch.walk([&](Block *block) {
    block->eraseArguments([&](BlockArgument argument) { return isReplaced(argument.getType()); });
  });
  eraseDeadOps(launch);
}

} // namespace stepwell
