// Leaves few kinds of computation for later phases to know:
//   linalg.matmul, linalg.softmax, tensor.extract_slice, tensor.generate  ->  linalg.generic
//   tensor.pad, tensor.concat, linalg.pack  ->  linalg.fill, tensor.insert_slice and a generic
//   tensor.from_elements  ->  tensor.insert

#include "compiler/Dialect/Index.h"
#include "compiler/Input/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/Transforms/Transforms.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace stepwell {
#define GEN_PASS_DEF_DECOMPOSEPASS
#include "compiler/Input/Passes.h.inc"

/// A tensor whose element at each position is what `compute` gives for it.
static Value tabulate(Emitter &b, RankedTensorType type, ValueRange dynamicSizes,
                      function_ref<Value(ValueRange)> compute) {
  Value empty = tensor::EmptyOp::create(b, type, dynamicSizes);
  SmallVector<utils::IteratorType> iterators(type.getRank(), utils::IteratorType::parallel);
  auto body = [&](OpBuilder &, Location, ValueRange) {};
  auto generic = linalg::GenericOp::create(
      b, type, ValueRange(), empty, b.getMultiDimIdentityMap(type.getRank()), iterators, body);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(generic.getBody());
  Values position;
  for (int64_t loop : llvm::seq(type.getRank()))
    position.push_back(linalg::IndexOp::create(b, loop));
  linalg::YieldOp::create(b, compute(position));
  return generic.getResult(0);
}

static LogicalResult decomposeGenerate(tensor::GenerateOp op, PatternRewriter &rewriter) {
  Emitter b(op.getLoc(), rewriter);
  Block &body = op.getBody().front();
  rewriter.replaceOp(op,
                     tabulate(b, op.getType(), op.getDynamicExtents(), [&](ValueRange position) {
                       IRMapping mapping;
                       mapping.map(body.getArguments(), position);
                       for (Operation &inner : body.without_terminator())
                         b.clone(inner, mapping);
                       return mapping.lookupOrDefault(body.getTerminator()->getOperand(0));
                     }));
  return success();
}

static LogicalResult decomposeExtractSlice(tensor::ExtractSliceOp op, PatternRewriter &rewriter) {
  Emitter b(op.getLoc(), rewriter);
  llvm::SmallBitVector dropped = op.getDroppedDims();
  auto read = [&](ValueRange position) -> Value {
    Values indices;
    auto next = position.begin();
    for (auto [i, offset, stride] : llvm::enumerate(op.getMixedOffsets(), op.getMixedStrides())) {
      Index step = dropped[i] ? Index(0) : Index(b, *next++);
      indices.push_back((Index(b, offset) + step * Index(b, stride)).get(b));
    }
    return tensor::ExtractOp::create(b, op.getSource(), indices);
  };
  rewriter.replaceOp(op, tabulate(b, op.getType(), op.getSizes(), read));
  return success();
}

static LogicalResult decomposeSplat(tensor::SplatOp op, PatternRewriter &rewriter) {
  Value empty = tensor::EmptyOp::create(rewriter, op.getLoc(), op.getType(), op.getDynamicSizes());
  rewriter.replaceOpWithNewOp<linalg::FillOp>(op, op.getInput(), empty);
  return success();
}

static LogicalResult decomposeFromElements(tensor::FromElementsOp op, PatternRewriter &rewriter) {
  Emitter b(op.getLoc(), rewriter);
  SmallVector<Index> shape(op.getType().getShape());
  Value result = tensor::EmptyOp::create(b, op.getType(), ValueRange());
  for (auto [flat, element] : llvm::enumerate(op.getElements())) {
    Values indices;
    for (Index index : delinearize(Index(flat), shape))
      indices.push_back(index.get(b));
    result = tensor::InsertOp::create(b, element, result, indices);
  }
  rewriter.replaceOp(op, result);
  return success();
}

static LogicalResult decomposeSoftmax(linalg::SoftmaxOp op, PatternRewriter &rewriter) {
  if (!op.hasPureTensorSemantics())
    return failure();
  FailureOr<SmallVector<Value>> results = op.decomposeOperation(rewriter);
  if (failed(results))
    return failure();
  rewriter.replaceOp(op, *results);
  return success();
}

static LogicalResult decomposePack(linalg::PackOp op, PatternRewriter &rewriter) {
  return linalg::lowerPack(rewriter, op);
}

static LogicalResult decomposeUnpack(linalg::UnPackOp op, PatternRewriter &rewriter) {
  return linalg::lowerUnPack(rewriter, op);
}

/// A size that is read from a result would keep its producer alive, even once that is fused away.
/// Upstream's pattern takes the size from the loops, which is wrong for a map like `i + j`.
static LogicalResult readSizeFromDestination(tensor::DimOp op, PatternRewriter &rewriter) {
  Value destination = getFirstDestination(op.getSource());
  if (destination == op.getSource())
    return failure();
  rewriter.modifyOpInPlace(op, [&] { op.getSourceMutable().set(destination); });
  return success();
}

/// Upstream's pattern also takes equal maps that leave elements out, such as a diagonal's.
static LogicalResult eraseCopy(linalg::GenericOp op, PatternRewriter &rewriter) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  if (op.getNumDpsInputs() != 1 || op.getNumResults() != 1 || !llvm::all_equal(maps) ||
      !maps.front().isPermutation() || op->getOperand(0).getType() != op.getType(0) ||
      !llvm::hasSingleElement(*op.getBody()) ||
      op.getBody()->getTerminator()->getOperand(0) != op.getBody()->getArgument(0))
    return failure();
  rewriter.replaceOp(op, op->getOperand(0));
  return success();
}

namespace {

struct Generalize : OpInterfaceRewritePattern<linalg::LinalgOp> {
  using OpInterfaceRewritePattern::OpInterfaceRewritePattern;
  LogicalResult matchAndRewrite(linalg::LinalgOp op, PatternRewriter &rewriter) const override {
    // A fill stays, since the op that starts from it can take its value directly.
    if (isa<linalg::FillOp>(*op) &&
        op->getOperand(0).getType() == getElementTypeOrSelf(op->getOperand(1).getType()))
      return failure();
    return linalg::generalizeNamedOp(rewriter, op);
  }
};

struct Decompose : impl::DecomposePassBase<Decompose> {
  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add<Generalize>(&getContext());
    patterns.add(decomposeGenerate).add(decomposeExtractSlice).add(decomposeSplat);
    patterns.add(decomposeFromElements).add(decomposeSoftmax);
    patterns.add(readSizeFromDestination).add(eraseCopy);
    patterns.add(decomposePack).add(decomposeUnpack);
    linalg::populateDecomposePadPatterns(patterns);
    tensor::populateDecomposeTensorConcatPatterns(patterns);
    if (failed(applyPatternsGreedily(getOperation(), std::move(patterns))))
      signalPassFailure();
  }
};

} // namespace
} // namespace stepwell
