// Leaves three kinds of control flow, `scf.if`, `scf.for` and `scf.while`:
//   cf.cond_br %c, ^yes, ^no ...       ->  scf.if %c
//   scf.forall (%i) in (8) shared_outs(%o = %t) { ... tensor.parallel_insert_slice %x into %o }
//   ->  scf.for %i = 0 to 8 iter_args(%o = %t) { ... tensor.insert_slice %x into %o }
// Parallel loops become sequential ones, and the ops in them are what runs in parallel.

#include "compiler/Input/Build.h"
#include "compiler/Input/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Transforms/DialectConversion.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {
#define GEN_PASS_DEF_LOWERCONTROLFLOWPASS
#include "compiler/Input/Passes.h.inc"

/// Makes `region` one block.
static LogicalResult liftBranches(Region &region) {
  IRRewriter rewriter(region.getContext());
  std::ignore = eraseUnreachableBlocks(rewriter, region);
  DominanceInfo dominance;
  ControlFlowToSCFTransformation toStructured;
  if (failed(transformCFGToSCF(region, toStructured, dominance)))
    return failure();
  if (!region.hasOneBlock())
    return region.getParentOp()->emitError("every way out of this op must be of one kind");
  return success();
}

/// Upstream's lifting takes it for a second kind of return.
static void replaceUnreachable(func::FuncOp function) {
  for (Block &block : function) {
    auto unreachable = dyn_cast<ub::UnreachableOp>(block.back());
    if (!unreachable)
      continue;
    Emitter b(unreachable.getLoc(), unreachable);
    sw::AssertOp::create(b, Condition(false).get(b), "ub.unreachable was reached", ValueRange());
    Values results;
    for (Type type : function.getResultTypes())
      results.push_back(ub::PoisonOp::create(b, type));
    func::ReturnOp::create(b, results);
    unreachable.erase();
  }
}

/// Moves a block's ops, but for its terminator, to the insertion point.
static Operation *moveBody(Emitter &b, Block &block, ValueRange arguments) {
  for (auto [argument, value] : llvm::zip_equal(block.getArguments(), arguments))
    argument.replaceAllUsesWith(value);
  b.getInsertionBlock()->getOperations().splice(b.getInsertionPoint(), block.getOperations(),
                                                block.begin(), std::prev(block.end()));
  return block.getTerminator();
}

/// Runs the one of `regions` whose number, counted from `first`, is `chosen`. By halving, so that
/// many cases do not nest deeply.
static Values emitChoice(Emitter &b, Index chosen, ArrayRef<Region *> regions, int64_t first) {
  if (regions.size() == 1)
    return moveBody(b, regions.front()->front(), {})->getOperands();
  int64_t half = std::ssize(regions) / 2;
  auto branch = scf::IfOp::create(b, regions.front()->getParentOp()->getResultTypes(),
                                  (chosen < first + half).get(b), true, true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, emitChoice(b, chosen, regions.take_front(half), first));
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, emitChoice(b, chosen, regions.drop_front(half), first + half));
  return branch.getResults();
}

static Values lowerSwitch(Emitter &b, scf::IndexSwitchOp op) {
  SmallVector<Region *> regions = {&op.getDefaultRegion()};
  Index chosen = 0;
  for (auto [label, region] : llvm::zip_equal(op.getCases(), op.getCaseRegions())) {
    chosen = select(equal({b, op.getArg()}, label), std::ssize(regions), chosen);
    regions.push_back(&region);
  }
  return emitChoice(b, chosen, regions, 0);
}

static SmallVector<build::Range> getRanges(Emitter &b, LoopLikeOpInterface loop) {
  SmallVector<build::Range> ranges;
  SmallVector<OpFoldResult> begins = *loop.getLoopLowerBounds();
  SmallVector<OpFoldResult> ends = *loop.getLoopUpperBounds();
  SmallVector<OpFoldResult> steps = *loop.getLoopSteps();
  for (auto [begin, end, step] : llvm::zip_equal(begins, ends, steps))
    ranges.push_back({{b, begin}, {b, end}, {b, step}});
  return ranges;
}

static Values lowerForall(Emitter &b, scf::ForallOp op) {
  auto body = [&](ValueRange indices, ValueRange outputs) {
    moveBody(b, *op.getBody(), llvm::to_vector(llvm::concat<Value>(indices, outputs)));
    Values next(outputs);
    for (auto slice : op.getTerminator().getRegion().getOps<tensor::ParallelInsertSliceOp>()) {
      Value &output = next[llvm::find(outputs, slice.getDest()) - outputs.begin()];
      output = tensor::InsertSliceOp::create(b, slice.getLoc(), slice.getSource(), output,
                                             slice.getMixedOffsets(), slice.getMixedSizes(),
                                             slice.getMixedStrides());
    }
    return next;
  };
  return build::loopNest(b, getRanges(b, op), op.getOutputs(), body);
}

static Values lowerParallel(Emitter &b, scf::ParallelOp op) {
  auto body = [&](ValueRange indices, ValueRange totals) {
    auto reduce = cast<scf::ReduceOp>(moveBody(b, *op.getBody(), indices));
    Values next;
    for (auto [total, term, combine] :
         llvm::zip_equal(totals, reduce.getOperands(), reduce.getReductions()))
      next.push_back(moveBody(b, combine.front(), {total, term})->getOperand(0));
    return next;
  };
  return build::loopNest(b, getRanges(b, op), op.getInitVals(), body);
}

static std::optional<Values> lower(Emitter &b, Operation *op) {
  return TypeSwitch<Operation *, std::optional<Values>>(op)
      .Case([&](scf::ExecuteRegionOp execute) { return emitChoice(b, 0, &execute.getRegion(), 0); })
      .Case([&](scf::IndexSwitchOp choice) { return lowerSwitch(b, choice); })
      .Case([&](scf::ForallOp loop) { return lowerForall(b, loop); })
      .Case([&](scf::ParallelOp loop) { return lowerParallel(b, loop); })
      .Case([&](cf::AssertOp check) {
        sw::AssertOp::create(b, check.getArg(), check.getMsg(), ValueRange());
        return Values();
      })
      .Default(std::nullopt);
}

namespace {
struct LowerControlFlow : impl::LowerControlFlowPassBase<LowerControlFlow> {
  LogicalResult lowerAffineRegions(ArrayRef<Operation *> ops) {
    RewritePatternSet patterns(&getContext());
    populateAffineToStdConversionPatterns(patterns);
    ConversionTarget target(getContext());
    target.addIllegalOp<affine::AffineForOp, affine::AffineIfOp, affine::AffineParallelOp,
                        affine::AffineYieldOp>();
    target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
    return applyPartialConversion(ops, target, std::move(patterns));
  }

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    replaceUnreachable(function);
    bool hasAffineRegions = false;
    WalkResult lifting = function.walk([&](Operation *op) -> WalkResult {
      hasAffineRegions |= isa<affine::AffineYieldOp>(op);
      if (!isa<func::FuncOp, scf::ExecuteRegionOp>(op) || op->getRegion(0).empty() ||
          op->getRegion(0).hasOneBlock())
        return success();
      return liftBranches(op->getRegion(0));
    });
    if (lifting.wasInterrupted() ||
        (hasAffineRegions && failed(lowerAffineRegions(function.getOperation()))))
      return signalPassFailure();
    build::replaceOps(function, lower);
  }
};
} // namespace
} // namespace stepwell
