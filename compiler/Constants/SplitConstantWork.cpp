// Takes what a batch norm computes for each channel out of its loop over every element:
//   generic(x[n, c], var[c]) { x * rsqrt(var + eps) }
//   ->  s = generic(var[c]) { rsqrt(var + eps) };  generic(x[n, c], s[c]) { x * s }
// The first op has only constant inputs, so it is then done once. No arithmetic is reordered.

#include "compiler/Constants/Data.h"
#include "compiler/Constants/Evaluation.h"
#include "compiler/Constants/Passes.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

namespace stepwell {
#define GEN_PASS_DEF_SPLITCONSTANTWORKPASS
#include "compiler/Constants/Passes.h.inc"

/// Anything larger is a matrix of weights, which its op may be widening.
constexpr int64_t kMostChannels = 16 << 10;

static bool isSmallConstant(OpOperand *input) {
  ElementsAttr data = getConstantData(input->get());
  return data && data.getNumElements() <= kMostChannels;
}

static bool isCostly(Operation *op) {
  return isa<math::MathDialect>(op->getDialect()) || isa<arith::DivFOp>(op);
}

/// Splits off the arithmetic of `op` that needs only the constant inputs that `map` indexes.
static void split(linalg::GenericOp op, AffineMap map) {
  Values inputs;
  SetVector<Value> known;
  for (OpOperand *input : op.getDpsInputOperands()) {
    if (op.getMatchingIndexingMap(input) == map && isSmallConstant(input)) {
      inputs.push_back(input->get());
      known.insert(op.getMatchingBlockArgument(input));
    }
  }
  auto isKnown = [&](Value value) { return known.contains(value); };
  SetVector<Operation *> moved;
  DenseSet<Value> costly;
  for (Operation &inner : op.getBody()->without_terminator()) {
    if (inner.getNumResults() != 1 || !isa<FloatType>(inner.getResult(0).getType()) ||
        !inner.hasTrait<OpTrait::Elementwise>() || llvm::none_of(inner.getOperands(), isKnown) ||
        !llvm::all_of(inner.getOperands(),
                      [&](Value v) { return isKnown(v) || matchPattern(v, m_Constant()); }))
      continue;
    moved.insert(&inner);
    known.insert(inner.getResult(0));
    if (isCostly(&inner) ||
        llvm::any_of(inner.getOperands(), [&](Value v) { return costly.contains(v); }))
      costly.insert(inner.getResult(0));
  }
  Values results(llvm::make_filter_range(known, [&](Value value) {
    return costly.contains(value) &&
           llvm::any_of(value.getUsers(), [&](Operation *user) { return !moved.contains(user); });
  }));
  if (results.empty())
    return;

  Emitter b(op.getLoc(), op);
  ArrayRef<int64_t> shape = cast<ShapedType>(inputs.front().getType()).getShape();
  Values empties(llvm::map_range(results, [&](Value result) -> Value {
    return tensor::EmptyOp::create(b, shape, result.getType());
  }));
  auto producer = linalg::GenericOp::create(
      b, ValueRange(empties).getTypes(), inputs, empties,
      SmallVector<AffineMap>(inputs.size() + empties.size(),
                             b.getMultiDimIdentityMap(shape.size())),
      SmallVector<utils::IteratorType>(shape.size(), utils::IteratorType::parallel),
      [&](OpBuilder &body, Location loc, ValueRange arguments) {
        IRMapping copies;
        copies.map(known.getArrayRef().take_front(inputs.size()), arguments);
        for (Operation *inner : moved) {
          for (Value operand : inner->getOperands())
            if (!copies.contains(operand) && op->isAncestor(operand.getDefiningOp()))
              body.clone(*operand.getDefiningOp(), copies);
          body.clone(*inner, copies);
        }
        linalg::YieldOp::create(
            body, loc, Values(llvm::map_range(results, [&](Value v) { return copies.lookup(v); })));
      });

  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  for (auto [result, tensor] : llvm::zip_equal(results, producer.getResults())) {
    int64_t place = op.getNumDpsInputs();
    result.replaceAllUsesWith(op.getBody()->insertArgument(place, result.getType(), op.getLoc()));
    op.getInputsMutable().append(tensor);
    maps.insert(maps.begin() + place, map);
  }
  for (Operation *inner : llvm::reverse(moved))
    if (inner->use_empty())
      inner->erase();
  for (int64_t place = op.getNumDpsInputs() - 1; place >= 0; --place) {
    if (maps[place] == map && op.getBody()->getArgument(place).use_empty()) {
      op.getBody()->eraseArgument(place);
      op.getInputsMutable().erase(place);
      maps.erase(maps.begin() + place);
    }
  }
  op.setIndexingMapsAttr(b.getAffineMapArrayAttr(maps));
}

namespace {
struct SplitConstantWork : impl::SplitConstantWorkPassBase<SplitConstantWork> {
  void runOnOperation() override {
    if (isBeingEvaluated(getOperation()))
      return;
    getOperation().walk([](linalg::GenericOp op) {
      SetVector<AffineMap> broadcasts;
      for (OpOperand *input : op.getDpsInputOperands())
        if (AffineMap map = op.getMatchingIndexingMap(input);
            isSmallConstant(input) && map.isProjectedPermutation() && !map.isPermutation())
          broadcasts.insert(map);
      for (AffineMap map : broadcasts)
        split(op, map);
    });
  }
};
} // namespace
} // namespace stepwell
