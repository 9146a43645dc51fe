// Gives encoded tensors the tile of the variant's matmul microkernel:
//   %m, %n, %k = sw.tile_sizes f32, f32, f32  ->  6, 16 and 1 with AVX2

#include "compiler/Input/Iree/Passes.h"
#include "compiler/Input/Iree/Tiles.h"
#include "compiler/Pipeline.h"
#include "compiler/Target/CpuInstructions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace stepwell {
#define GEN_PASS_DEF_RESOLVETILESPASS
#include "compiler/Input/Iree/Passes.h.inc"

/// Types that no instruction takes are tiled as f32 is.
std::array<int64_t, 3> iree::getTargetTileSizes(sw::TargetAttr target, Type lhs, Type rhs,
                                                Type accumulator) {
  const auto *found = llvm::find_if(getCpuInstructions(), [&](const CpuInstruction &row) {
    return row.isAvailableOn(target) && row.holds(lhs, false) && row.holds(rhs, false) &&
           getScalarType(target.getContext(), row.accumulator) == accumulator;
  });
  Type f32 = Float32Type::get(target.getContext());
  if (found == getCpuInstructions().end())
    return getTargetTileSizes(target, f32, f32, f32);
  RegisterTile tile = found->tiles->outerProduct.front();
  return {tile.rows, tile.vectors * found->getWidth(), found->k};
}

/// After the check that an argument's tile is the target's, that size of it is known too.
static void useCheckedSize(sw::AssertOp check, Value tile, Value constant) {
  auto compare = check.getCondition().getDefiningOp<arith::CmpIOp>();
  if (!compare || compare.getPredicate() != arith::CmpIPredicate::eq || compare.getRhs() != tile)
    return;
  compare.getLhs().replaceUsesWithIf(constant, [&](OpOperand &use) {
    Operation *user = check->getBlock()->findAncestorOpInBlock(*use.getOwner());
    return user && check->isBeforeInBlock(user);
  });
}

/// Upstream moves constant sizes into the types of every other op around a tile.
static LogicalResult makeStatic(tensor::ExpandShapeOp expand, PatternRewriter &rewriter) {
  if (llvm::none_of(expand.getOutputShape(),
                    [](Value size) { return getConstantIntValue(size).value_or(-1) >= 0; }))
    return failure();
  Emitter b(expand.getLoc(), expand);
  iree::Sizes sizes = iree::getSizes(b, expand.getResultType(), expand.getOutputShape());
  SmallVector<iree::Sizes> groups;
  for (const ReassociationIndices &group : expand.getReassociationIndices())
    groups.emplace_back(ArrayRef(sizes).slice(group.front(), group.size()));
  if (groups.empty())
    return failure();
  rewriter.replaceOp(
      expand, build::castTo(b, iree::emitExpand(b, expand.getSrc(), groups), expand.getType()));
  return success();
}

namespace {
struct ResolveTiles : impl::ResolveTilesPassBase<ResolveTiles> {
  void runOnOperation() override {
    bool isTiled = false;
    getOperation().walk([&](sw::TileSizesOp op) {
      Emitter b(op.getLoc(), op);
      std::array sizes =
          iree::getTargetTileSizes(getTarget(op), op.getLhs(), op.getRhs(), op.getAccumulator());
      for (auto [result, size] : llvm::zip(op.getResults(), sizes)) {
        Value constant = Index(size).get(b);
        for (Operation *user : llvm::to_vector(result.getUsers()))
          if (auto check = dyn_cast<sw::AssertOp>(user))
            useCheckedSize(check, result, constant);
        result.replaceAllUsesWith(constant);
      }
      op.erase();
      isTiled = true;
    });
    if (!isTiled)
      return;
    RewritePatternSet patterns(&getContext());
    patterns.add(makeStatic);
    OpPassManager cleanup(func::FuncOp::getOperationName());
    PassList passes;
    addCleanup(passes);
    passes.moveTo(cleanup);
    if (failed(applyPatternsGreedily(getOperation(), std::move(patterns))) ||
        failed(runPipeline(cleanup, getOperation())))
      signalPassFailure();
  }
};
} // namespace
} // namespace stepwell
