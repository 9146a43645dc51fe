// Gives contractions one form, however they were written: two inputs, read through any layout and
// widened, with all other arithmetic on an input in an op of its own.
//   batch_matmul(x[b, m, k], broadcast(w)[b, n, k])  ->  contraction(x[b, m, k], w[n, k])
//   sum((x - 3) * w)                                 ->  contraction(generic(x - 3), w)
//   matmul(x[m, k], collapse(dequantise[n, g, j]))   ->  contraction(x[m, g, j], dequantise)

#include "compiler/Dialect/Contraction.h"
#include "compiler/Dialect/Index.h"
#include "compiler/Flow/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace stepwell {
#define GEN_PASS_DEF_FOLDINTOCONTRACTIONSPASS
#include "compiler/Flow/Passes.h.inc"

static bool onlyMovesOrWidens(Operation *op) {
  auto generic = dyn_cast_if_present<linalg::GenericOp>(op);
  return generic && generic.getNumDpsInputs() == 1 && generic.getNumResults() == 1 &&
         lookThroughWidening(generic.getBody()->getTerminator()->getOperand(0)).source ==
             generic.getBody()->getArgument(0);
}

/// The contraction with the producer of `input` folded in, or null.
static Operation *fold(IRRewriter &rewriter, Operation *contraction, unsigned input) {
  OpOperand &operand = contraction->getOpOperand(input);
  Operation *producer = operand.get().getDefiningOp();
  if (!onlyMovesOrWidens(producer) || !linalg::areElementwiseOpsFusable(&operand))
    return nullptr;

  // Fusion keeps a producer's result for its other users, so give it a producer with none.
  rewriter.setInsertionPoint(contraction);
  Operation *ownProducer = rewriter.clone(*producer);
  operand.set(ownProducer->getResult(0));
  Operation *fused = linalg::fuseElementwiseOps(rewriter, &operand)->fusedOp;
  operand.set(producer->getResult(0));
  rewriter.eraseOp(ownProducer);

  bool isStillOne = Contraction::match(fused).has_value();
  if (isStillOne)
    rewriter.replaceOp(contraction, fused);
  else
    rewriter.eraseOp(fused);
  return isStillOne ? fused : nullptr;
}

namespace {

/// One side of the multiplication in a body, and the ops and the inputs that it is computed from.
struct Side {
  Value value;
  /// Those that a value uses come before it.
  SetVector<Operation *> ops = {};
  SetVector<OpOperand *> inputs = {};
  /// The input whose loops include those of the others.
  OpOperand *largest = nullptr;
};

} // namespace

/// The bits of a signed integer that holds any value of `value`.
static int64_t countSignedBits(Value value) {
  APInt constant;
  if (matchPattern(value, m_ConstantInt(&constant)))
    return constant.getSignificantBits();
  Widened widened = lookThroughWidening(value);
  return widened.source.getType().getIntOrFloatBitWidth() + widened.isUnsigned;
}

/// Makes the body of `op` use its scalar inputs directly, so that it is seen what they are.
static void inlineScalars(linalg::GenericOp op) {
  Emitter b(op.getLoc(), op);
  for (OpOperand *input : op.getDpsInputOperands()) {
    Value scalar = input->get();
    SplatElementsAttr splat;
    if (op.getRank(input) == 0 && matchPattern(scalar, m_Constant(&splat)) &&
        splat.getElementType().isIntOrFloat())
      scalar = arith::ConstantOp::create(b, splat.getSplatValue<TypedAttr>());
    if (!isa<ShapedType>(scalar.getType()))
      op.getMatchingBlockArgument(input).replaceAllUsesWith(scalar);
  }
}

/// Empty if `value` is no elementwise function of some inputs of `op`.
static std::optional<Side> findSide(linalg::GenericOp op, Value value) {
  if (auto difference = value.getDefiningOp<arith::SubIOp>();
      difference && matchPattern(difference.getRhs(), m_Zero()))
    value = difference.getLhs();
  Side side = {value};
  DenseSet<Value> needed = {value};
  SmallVector<Operation *> ops;
  for (Operation &inner : llvm::reverse(*op.getBody())) {
    if (llvm::none_of(inner.getResults(), [&](Value result) { return needed.contains(result); }))
      continue;
    if (isa<linalg::IndexOp>(inner) || inner.getNumRegions() > 0)
      return std::nullopt;
    ops.push_back(&inner);
    needed.insert_range(inner.getOperands());
  }
  side.ops.insert_range(llvm::reverse(ops));
  for (OpOperand *input : op.getDpsInputOperands()) {
    if (!needed.contains(op.getMatchingBlockArgument(input)))
      continue;
    side.inputs.insert(input);
    if (!side.largest || op.getRank(input) > op.getRank(side.largest))
      side.largest = input;
  }
  auto isCovered = [&](OpOperand *input) {
    return llvm::all_of(op.getMatchingIndexingMap(input).getResults(), [&](AffineExpr index) {
      return input == side.largest ||
             (isa<AffineDimExpr>(index) &&
              op.getMatchingIndexingMap(side.largest).getResultPosition(index));
    });
  };
  if (!side.largest || needed.contains(op.getBody()->getArguments().back()) ||
      !llvm::all_of(side.inputs, isCovered))
    return std::nullopt;
  return side;
}

/// Computes `side` for each element of its largest input. A difference of bytes, as a zero point
/// gives, is kept in 16 bits, for which there are faster instructions.
static Value tabulate(Emitter &b, linalg::GenericOp op, const Side &side) {
  constexpr int64_t kShortBits = 16;
  Type type = side.value.getType();
  auto difference = side.value.getDefiningOp<arith::SubIOp>();
  if (difference && type.isInteger() && type.getIntOrFloatBitWidth() > kShortBits &&
      std::max(countSignedBits(difference.getLhs()), countSignedBits(difference.getRhs())) <
          kShortBits)
    type = b.getIntegerType(kShortBits);

  AffineMap all = op.getMatchingIndexingMap(side.largest);
  AffineMap identity = b.getMultiDimIdentityMap(all.getNumResults());
  Values inputs;
  SmallVector<AffineMap> maps;
  for (OpOperand *input : side.inputs) {
    inputs.push_back(input->get());
    auto indices =
        llvm::map_to_vector(op.getMatchingIndexingMap(input).getResults(), [&](AffineExpr index) {
          return b.getAffineDimExpr(llvm::find(all.getResults(), index) - all.getResults().begin());
        });
    maps.push_back(input == side.largest
                       ? identity
                       : AffineMap::get(identity.getNumDims(), 0, indices, b.getContext()));
  }
  maps.push_back(identity);
  Value empty =
      tensor::EmptyOp::create(b, tensor::getMixedSizes(b, b.getLoc(), side.largest->get()), type);
  SmallVector<utils::IteratorType> iterators(identity.getNumDims(), utils::IteratorType::parallel);
  auto body = [&](OpBuilder &builder, Location location, ValueRange arguments) {
    IRMapping mapping;
    for (auto [input, argument] : llvm::zip(side.inputs, arguments))
      mapping.map(op.getMatchingBlockArgument(input), argument);
    for (Operation *inner : side.ops)
      builder.clone(*inner, mapping);
    Value result = mapping.lookup(side.value);
    if (result.getType() != type)
      result = arith::TruncIOp::create(builder, location, type, result);
    linalg::YieldOp::create(builder, location, result);
  };
  return linalg::GenericOp::create(b, empty.getType(), inputs, empty, maps, iterators, body)
      .getResult(0);
}

/// Replaces a sum of products of anything by a contraction of two tensors, if that is a matmul.
static void separateSides(linalg::GenericOp op) {
  Operation *multiply = matchMultiplyAdd(op);
  if (!multiply || Contraction::match(op) || !multiply->getResult(0).getType().isIntOrFloat())
    return;
  inlineScalars(op);
  SmallVector<Side> sides;
  SmallVector<AffineMap> maps;
  for (Value value : multiply->getOperands()) {
    std::optional<Side> side = findSide(op, value);
    if (!side || op.getRank(side->largest) == 0)
      return;
    sides.push_back(*side);
    maps.push_back(op.getMatchingIndexingMap(side->largest));
  }
  maps.push_back(op.getIndexingMapsArray().back());
  // With no element used twice, as in a variance, it is an ordinary reduction.
  if ((maps[0].isPermutation() && maps[1].isPermutation()) ||
      !inversePermutation(concatAffineMaps(maps, op.getContext())))
    return;

  Emitter b(op.getLoc(), op);
  Operation *before = op->getPrevNode();
  Values inputs;
  SmallVector<bool> isUnsigned;
  for (const Side &side : sides) {
    Widened widened = lookThroughWidening(side.value);
    bool isInput = widened.source == op.getMatchingBlockArgument(side.largest);
    inputs.push_back(isInput ? side.largest->get() : tabulate(b, op, side));
    isUnsigned.push_back(isInput && widened.isUnsigned);
  }
  auto body = [&](OpBuilder &builder, Location location, ValueRange arguments) {
    IRMapping mapping;
    mapping.map(op.getBody()->getArguments().back(), arguments.back());
    Operation *product = builder.clone(*multiply, mapping);
    builder.setInsertionPoint(product);
    for (unsigned i : {0, 1})
      product->setOperand(i, convertScalarToDtype(builder, location, arguments[i],
                                                  sides[i].value.getType(), isUnsigned[i]));
    builder.setInsertionPointAfter(product);
    Operation *yield = op.getBody()->getTerminator();
    builder.clone(*yield->getOperand(0).getDefiningOp(), mapping);
    builder.clone(*yield, mapping);
  };
  auto contraction = linalg::GenericOp::create(b, op.getResultTypes(), inputs, op.getOutputs(),
                                               maps, op.getIteratorTypesArray(), body);
  if (Contraction::match(contraction)) {
    op->replaceAllUsesWith(contraction);
    op.erase();
    return;
  }
  while (op->getPrevNode() != before)
    op->getPrevNode()->erase();
}

/// Whether a contraction reads, through a collapse, what elementwise ops compute from a narrower
/// type. The loops that the collapse hides tell which weights share a scale.
static bool readsCollapsedGroups(OpOperand *use) {
  auto collapse = use->get().getDefiningOp<tensor::CollapseShapeOp>();
  return collapse && use->getOperandNumber() != Contraction::kOutput &&
         Contraction::match(use->getOwner()) && isWidened(collapse.getSrc());
}

namespace {
struct FoldIntoContractions : impl::FoldIntoContractionsPassBase<FoldIntoContractions> {
  SmallVector<Operation *> findSumsOfProducts() {
    SmallVector<Operation *> found;
    getOperation().walk([&](linalg::GenericOp op) {
      if (op.hasPureTensorSemantics() && matchMultiplyAdd(op))
        found.push_back(op);
    });
    return found;
  }

  void runOnOperation() override {
    for (Operation *op : findSumsOfProducts())
      separateSides(cast<linalg::GenericOp>(op));

    IRRewriter rewriter(&getContext());
    for (Operation *op : findSumsOfProducts())
      if (Contraction::match(op))
        for (unsigned input : {0, 1})
          while (Operation *fused = fold(rewriter, op, input))
            op = fused;

    RewritePatternSet patterns(&getContext());
    linalg::populateFoldReshapeOpsByExpansionPatterns(patterns, readsCollapsedGroups);
    GreedyRewriteConfig config;
    config.setStrictness(GreedyRewriteStrictness::ExistingOps).enableFolding(false);
    (void)applyOpPatternsGreedily(findSumsOfProducts(), std::move(patterns), config);
  }
};
} // namespace
} // namespace stepwell
