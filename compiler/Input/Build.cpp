#include "compiler/Input/Build.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/IRMapping.h"

namespace stepwell::build {

OpFoldResult mixed(Emitter &b, Index index) {
  if (std::optional<int64_t> known = index.known())
    return b.getIndexAttr(*known);
  return index.get(b);
}

SmallVector<OpFoldResult> mixed(Emitter &b, ArrayRef<Index> indices) {
  return llvm::map_to_vector(indices, [&](Index index) { return mixed(b, index); });
}

Value asIndex(Emitter &b, Value integer) {
  return getValueOrCreateCastToIndexLike(b, b.getLoc(), b.getIndexType(), integer);
}

Value castTo(Emitter &b, Value tensor, Type type) {
  return tensor.getType() == type ? tensor : tensor::CastOp::create(b, type, tensor);
}

Value empty(Emitter &b, ArrayRef<Index> sizes, Type element) {
  return tensor::EmptyOp::create(b, mixed(b, sizes), element);
}

Value placeholder(Emitter &b, Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return tensor::EmptyOp::create(b, tensor, Values(tensor.getNumDynamicDims(), Index(0).get(b)));
  if (type.isSignlessIntOrIndex())
    return arith::ConstantOp::create(b, b.getZeroAttr(type));
  return ub::PoisonOp::create(b, type);
}

ValueRange generic(Emitter &b, ValueRange inputs, ValueRange outputs, ArrayRef<AffineMap> maps,
                   function_ref<Values(ValueRange)> body) {
  AffineMap written = maps[inputs.size()];
  auto iterators = llvm::map_to_vector(llvm::seq(written.getNumDims()), [&](unsigned loop) {
    return written.isFunctionOfDim(loop) ? utils::IteratorType::parallel
                                         : utils::IteratorType::reduction;
  });
  auto op = linalg::GenericOp::create(b, outputs.getTypes(), inputs, outputs, maps, iterators,
                                      [](OpBuilder &, Location, ValueRange) {});
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(op.getBody());
  linalg::YieldOp::create(b, body(op.getBody()->getArguments()));
  return op.getResults();
}

Values position(Emitter &b, int64_t count) {
  Values indices;
  for (int64_t loop : llvm::seq(count))
    indices.push_back(linalg::IndexOp::create(b, loop));
  return indices;
}

Values cloneBody(Emitter &b, Block &block, ValueRange arguments) {
  IRMapping mapping;
  mapping.map(block.getArguments(), arguments);
  for (Operation &op : block.without_terminator())
    b.clone(op, mapping);
  return Values(llvm::map_range(block.getTerminator()->getOperands(),
                                [&](Value value) { return mapping.lookupOrDefault(value); }));
}

Values loopNest(Emitter &b, ArrayRef<Range> ranges, ValueRange initial,
                function_ref<Values(ValueRange, ValueRange)> body) {
  OpBuilder::InsertionGuard guard(b);
  SmallVector<scf::ForOp> loops;
  Values indices;
  Values carried(initial);
  for (const Range &range : ranges) {
    Value begin = range.begin.get(b);
    Value end = range.end.get(b);
    auto loop = scf::ForOp::create(b, begin, end, range.step.get(b), carried,
                                   [](OpBuilder &, Location, Value, ValueRange) {});
    loops.push_back(loop);
    indices.push_back(loop.getInductionVar());
    carried = Values(loop.getRegionIterArgs());
    b.setInsertionPointToStart(loop.getBody());
  }
  carried = body(indices, carried);
  for (scf::ForOp loop : llvm::reverse(loops)) {
    b.setInsertionPointToEnd(loop.getBody());
    scf::YieldOp::create(b, carried);
    carried = loop.getResults();
  }
  return carried;
}

void replaceOps(Operation *root,
                function_ref<std::optional<Values>(Emitter &, Operation *)> rewrite) {
  root->walk([&](Operation *op) {
    if (op == root)
      return;
    Emitter b(op->getLoc(), op);
    if (std::optional<Values> results = rewrite(b, op)) {
      op->replaceAllUsesWith(*results);
      op->erase();
    }
  });
}

} // namespace stepwell::build
