// Leaves few kinds of computation for later phases to know:
//   linalg.matmul, linalg.softmax, tensor.generate  ->  linalg.generic
//   linalg.pack    ->  tensor.pad, tensor.expand_shape and a generic that transposes
//   tensor.concat  ->  tensor.insert_slice
//   tensor.from_elements  ->  tensor.insert

#include "compiler/Input/Build.h"
#include "compiler/Input/Passes.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace stepwell {
#define GEN_PASS_DEF_DECOMPOSEPASS
#include "compiler/Input/Passes.h.inc"

/// A tensor like `empty`, whose element at each position is what `compute` gives for it.
static Value tabulate(Emitter &b, Value empty, function_ref<Values(ValueRange)> compute) {
  int64_t rank = cast<ShapedType>(empty.getType()).getRank();
  return build::generic(b, {}, empty, b.getMultiDimIdentityMap(rank),
                        [&](ValueRange) { return compute(build::position(b, rank)); })[0];
}

static Value fill(Emitter &b, Value element, Value empty) {
  return linalg::FillOp::create(b, element, empty).getResult(0);
}

static Value decomposeGenerate(Emitter &b, tensor::GenerateOp op) {
  return tabulate(b, tensor::EmptyOp::create(b, op.getType(), op.getDynamicExtents()),
                  [&](ValueRange at) { return build::cloneBody(b, op.getBody().front(), at); });
}

/// A pad whose region computes its value. That runs only outside the source, as it may check an
/// index that is only right there.
static Value decomposePad(Emitter &b, tensor::PadOp op) {
  Block &body = op.getRegion().front();
  if (llvm::hasSingleElement(body) && body.front().getOperand(0).getParentBlock() != &body)
    return nullptr;
  SmallVector<Index> inner = sizesOf(b, op.getSource());
  SmallVector<Index> outer;
  for (auto [low, size, high] : llvm::zip_equal(op.getMixedLowPad(), inner, op.getMixedHighPad()))
    outer.push_back(Index(b, low) + size + Index(b, high));
  Type element = op.getType().getElementType();
  return tabulate(b, build::empty(b, outer, element), [&](ValueRange position) -> Values {
    Condition isInside = true;
    Values indices;
    for (auto [at, low, size] : llvm::zip_equal(position, op.getMixedLowPad(), inner)) {
      Index index = Index(b, at) - Index(b, low);
      isInside = isInside & (index >= 0) & (index < size);
      indices.push_back(index.get(b));
    }
    auto branch = scf::IfOp::create(b, element, isInside.get(b), true, true);
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(branch.thenBlock());
    scf::YieldOp::create(b, tensor::ExtractOp::create(b, op.getSource(), indices).getResult());
    b.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(b, build::cloneBody(b, body, position));
    return branch.getResults();
  });
}

static Value decomposeSplat(Emitter &b, tensor::SplatOp op) {
  return fill(b, op.getInput(), tensor::EmptyOp::create(b, op.getType(), op.getDynamicSizes()));
}

static Value decomposeFromElements(Emitter &b, tensor::FromElementsOp op) {
  SmallVector<Index> shape(op.getType().getShape());
  Value result = tensor::EmptyOp::create(b, op.getType(), ValueRange());
  for (auto [flat, element] : llvm::enumerate(op.getElements())) {
    Values indices;
    for (Index index : delinearize(Index(flat), shape))
      indices.push_back(index.get(b));
    result = tensor::InsertOp::create(b, element, result, indices);
  }
  return result;
}

static Value decomposeConcat(Emitter &b, tensor::ConcatOp op) {
  auto axis = static_cast<int64_t>(op.getDim());
  SmallVector<Index> sizes = sizesOf(b, op.getInputs().front());
  SmallVector<Index> starts = {0};
  for (Value piece : op.getInputs())
    starts.push_back(starts.back() + sizeOf(b, piece, axis));
  sizes[axis] = starts.back();
  Value result = build::empty(b, sizes, op.getType().getElementType());
  SmallVector<Index> offsets(sizes.size(), 0);
  SmallVector<Index> strides(sizes.size(), 1);
  for (auto [piece, start] : llvm::zip(op.getInputs(), starts)) {
    offsets[axis] = start;
    result = tensor::InsertSliceOp::create(b, piece, result, build::mixed(b, offsets),
                                           tensor::getMixedSizes(b, b.getLoc(), piece),
                                           build::mixed(b, strides));
  }
  return result;
}

/// Upstream's adds in the element's own type, where a long row of f16 stops growing or overflows.
static Value decomposeSoftmax(Emitter &b, linalg::SoftmaxOp op) {
  Type element = op.getInputOperandType().getElementType();
  auto wide = cast<FloatType>(element.getIntOrFloatBitWidth() < 32 ? b.getF32Type() : element);
  auto convert = [&](Value x, Type type) {
    return convertScalarToDtype(b, b.getLoc(), x, type, /*isUnsignedCast=*/false);
  };
  SmallVector<Index> sizes = sizesOf(b, op.getInput());
  SmallVector<Index> rows = sizes;
  rows.erase(rows.begin() + op.getDimension());
  auto startRows = [&](const APFloat &value) {
    return fill(b, arith::ConstantFloatOp::create(b, wide, value), build::empty(b, rows, wide));
  };
  AffineMap all = b.getMultiDimIdentityMap(sizes.size());
  AffineMap row = all.dropResult(static_cast<int64_t>(op.getDimension()));

  // This maximum skips a NaN, which is cheaper. It reaches the whole row through the sum.
  Value greatest = build::generic(
      b, op.getInput(), startRows(APFloat::getInf(wide.getFloatSemantics(), /*Negative=*/true)),
      {all, row}, [&](ValueRange x) -> Values {
        return {arith::MaxNumFOp::create(b, convert(x[0], wide), x[1])};
      })[0];
  Value weights = build::generic(
      b, {op.getInput(), greatest}, build::empty(b, sizes, wide), {all, row, all},
      [&](ValueRange x) -> Values {
        return {math::ExpOp::create(b, arith::SubFOp::create(b, convert(x[0], wide), x[1]))};
      })[0];
  Value sum = build::generic(
      b, weights, startRows(APFloat::getZero(wide.getFloatSemantics())), {all, row},
      [&](ValueRange x) -> Values { return {arith::AddFOp::create(b, x[0], x[1])}; })[0];
  // One division for each row. The sum is at least 1, so its inverse cannot overflow.
  AffineMap eachRow = b.getMultiDimIdentityMap(rows.size());
  Value inverse = build::generic(
      b, sum, build::empty(b, rows, wide), {eachRow, eachRow}, [&](ValueRange x) -> Values {
        Value one = arith::ConstantOp::create(b, b.getFloatAttr(wide, 1));
        return {arith::DivFOp::create(b, one, x[0])};
      })[0];
  return build::generic(b, {weights, inverse}, op.getOutput(), {all, row, all},
                        [&](ValueRange x) -> Values {
                          return {convert(arith::MulFOp::create(b, x[0], x[1]), element)};
                        })[0];
}

/// Upstream sees that a slice is all of its tensor only if the sizes are static.
static bool isWhole(OffsetSizeAndStrideOpInterface slice, Value part, Value whole) {
  if (part.getType() != whole.getType() || !slice.hasZeroOffset() || !slice.hasUnitStride())
    return false;
  whole = getFirstDestination(whole);
  auto empty = whole.getDefiningOp<tensor::EmptyOp>();
  return llvm::all_of(llvm::enumerate(slice.getMixedSizes()), [&](auto entry) {
    auto [i, size] = entry;
    auto given = dyn_cast<Value>(size);
    if (!given || empty)
      return !given || (empty.getType().isDynamicDim(i) && empty.getDynamicSize(i) == given);
    auto dim = given.template getDefiningOp<tensor::DimOp>();
    return dim && dim.getSource() == whole && dim.getConstantIndex() == i;
  });
}

static Value eraseWholeExtract(Emitter &, tensor::ExtractSliceOp op) {
  return isWhole(op, op.getResult(), op.getSource()) ? op.getSource() : nullptr;
}

static Value eraseWholeInsert(Emitter &, tensor::InsertSliceOp op) {
  return isWhole(op, op.getSource(), op.getDest()) ? op.getSource() : nullptr;
}

namespace {
/// The form between a plain tensor and a packed one, where each tiled dimension has been split in
/// two but none has moved.
struct SplitForm {
  /// The dimensions that each of the plain tensor's was split into.
  SmallVector<ReassociationIndices> groups;
  /// From a position in this form to that in the packed one.
  AffineMap toPacked;
  SmallVector<Index> sizes;

  template <typename Op>
  SplitForm(Emitter &b, Op op, Value packed) {
    SmallVector<Index> packedSizes = sizesOf(b, packed);
    ArrayRef<int64_t> tiled = op.getInnerDimsPos();
    ArrayRef<int64_t> order = op.getOuterDimsPerm();
    int64_t rank = std::ssize(packedSizes) - std::ssize(tiled);
    SmallVector<int64_t> places;
    for (int64_t i : llvm::seq(rank)) {
      groups.push_back({std::ssize(places)});
      places.push_back(order.empty() ? i : llvm::find(order, i) - order.begin());
      if (const int64_t *tile = llvm::find(tiled, i); tile != tiled.end()) {
        groups.back().push_back(std::ssize(places));
        places.push_back(rank + (tile - tiled.begin()));
      }
    }
    toPacked = AffineMap::getPermutationMap(invertPermutationVector(places), b.getContext());
    sizes = applyPermutation(packedSizes, places);
  }

  AffineMap identity() const {
    return AffineMap::getMultiDimIdentityMap(sizes.size(), toPacked.getContext());
  }
};
} // namespace

static Values copyElement(ValueRange elements) { return {elements.front()}; }

static Value decomposePack(Emitter &b, linalg::PackOp op) {
  Value plain = op.getSource();
  if (op.getSourceRank() == 0)
    return plain;
  SplitForm split(b, op, op.getDest());
  if (Value padding = op.getPaddingValue()) {
    SmallVector<Index> high;
    for (auto [group, size] : llvm::zip_equal(split.groups, sizesOf(b, plain)))
      high.push_back(group.size() == 1 ? 0 : split.sizes[group[0]] * split.sizes[group[1]] - size);
    plain =
        tensor::PadOp::create(b, Type(), plain, build::mixed(b, SmallVector<Index>(high.size())),
                              build::mixed(b, high), padding);
  }
  SmallVector<OpFoldResult> sizes = build::mixed(b, split.sizes);
  auto type = RankedTensorType::get(decomposeMixedValues(sizes).first, getElementTypeOrSelf(plain));
  plain = build::castTo(b, plain, tensor::CollapseShapeOp::inferCollapsedType(type, split.groups));
  Value tiles = b.createOrFold<tensor::ExpandShapeOp>(type, plain, split.groups, sizes);
  // The loops are the result's, so that it is written in order.
  return build::generic(b, tiles, op.getDest(),
                        {inversePermutation(split.toPacked), split.identity()}, copyElement)[0];
}

static Value decomposeUnpack(Emitter &b, linalg::UnPackOp op) {
  if (op.getDestRank() == 0)
    return op.getSource();
  // Upstream's verifier refuses any slice of a dimension of size 0.
  if (llvm::is_contained(op.getDestType().getShape(), 0))
    return op.getDest();
  SplitForm split(b, op, op.getSource());
  Value empty = build::empty(b, split.sizes, getElementTypeOrSelf(op.getSource()));
  Value tiles =
      build::generic(b, op.getSource(), empty, {split.toPacked, split.identity()}, copyElement)[0];
  Value padded = b.createOrFold<tensor::CollapseShapeOp>(tiles, split.groups);
  size_t rank = split.groups.size();
  return tensor::ExtractSliceOp::create(b, padded, build::mixed(b, SmallVector<Index>(rank, 0)),
                                        tensor::getMixedSizes(b, b.getLoc(), op.getDest()),
                                        build::mixed(b, SmallVector<Index>(rank, 1)));
}

/// What is left is a choice between two whole tensors.
static Value decomposeSelect(Emitter &b, arith::SelectOp op) {
  if (!isa<TensorType>(op.getType()) || isa<TensorType>(op.getCondition().getType()))
    return nullptr;
  return emitIf(
      b, {b, op.getCondition()}, [&] { return Values{op.getTrueValue()}; }, op.getFalseValue())[0];
}

/// Upstream's pattern also takes equal maps that leave elements out, such as a diagonal's.
static Value eraseCopy(Emitter &, linalg::GenericOp op) {
  if (op.getNumDpsInputs() != 1 || op.getNumResults() != 1 ||
      op->getOperand(0).getType() != op.getType(0) || !llvm::hasSingleElement(*op.getBody()) ||
      op.getBody()->getTerminator()->getOperand(0) != op.getBody()->getArgument(0))
    return nullptr;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  return llvm::all_equal(maps) && maps.front().isPermutation() ? op->getOperand(0) : nullptr;
}

/// Whether a kernel could not run this op for each element.
static bool needsHost(Operation *op) {
  return isa<sw::GlobalLoadOp, sw::GlobalStoreOp, sw::ExpectOp, sw::ExpectTrueOp, sw::BarrierOp,
             sw::ConstantOp>(op) ||
         (llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>) &&
          !isa<arith::ConstantOp>(op));
}

/// A generic that no kernel can hold becomes the loops that it stands for. So does one with no
/// result, which is only there for its checks.
static LogicalResult writeOutLoops(linalg::GenericOp op, PatternRewriter &rewriter) {
  auto stopAtHostOp = [](Operation *inner) { return WalkResult(failure(needsHost(inner))); };
  if (op.getNumResults() > 0 && !op.getBody()->walk(stopAtHostOp).wasInterrupted())
    return failure();
  Emitter b(op.getLoc(), rewriter);
  SmallVector<build::Range> ranges;
  for (const mlir::Range &range : cast<linalg::LinalgOp>(*op).createLoopRanges(b, b.getLoc()))
    ranges.push_back({0, {b, range.size}});
  auto body = [&](ValueRange position, ValueRange outputs) {
    op.walk([&](linalg::IndexOp index) {
      if (index->getParentOfType<linalg::LinalgOp>() == op)
        rewriter.replaceOp(index, position[index.getDim()]);
    });
    SmallVector<Values> indices;
    Values elements = op.getInputs();
    llvm::append_range(elements, outputs);
    for (auto [element, map] : llvm::zip_equal(elements, op.getIndexingMapsArray())) {
      Values &at = indices.emplace_back();
      for (unsigned i : llvm::seq(map.getNumResults()))
        at.push_back(affine::AffineApplyOp::create(b, map.getSubMap(i), position));
      if (isa<TensorType>(element.getType()))
        element = tensor::ExtractOp::create(b, element, at);
    }
    Values results = build::cloneBody(b, *op.getBody(), elements);
    for (auto [result, output, at] :
         llvm::zip_equal(results, outputs, ArrayRef(indices).take_back(outputs.size())))
      result = tensor::InsertOp::create(b, result, output, at);
    return results;
  };
  rewriter.replaceOp(op, build::loopNest(b, ranges, op.getOutputs(), body));
  return success();
}

namespace {

/// Replaces an op by what a function builds for it, unless that is null.
template <typename Op>
struct Replace : OpRewritePattern<Op> {
  Replace(MLIRContext *context, Value (*decompose)(Emitter &, Op))
      : OpRewritePattern<Op>(context), decompose(decompose) {}

  LogicalResult matchAndRewrite(Op op, PatternRewriter &rewriter) const override {
    Emitter b(op.getLoc(), rewriter);
    Value result = decompose(b, op);
    if (result)
      rewriter.replaceOp(op, build::castTo(b, result, op->getResult(0).getType()));
    return success(result != nullptr);
  }

  Value (*decompose)(Emitter &, Op);
};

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
  template <typename... Ops>
  static void add(RewritePatternSet &patterns, Value (*...decompose)(Emitter &, Ops)) {
    (patterns.add<Replace<Ops>>(patterns.getContext(), decompose), ...);
  }

  void runOnOperation() override {
    RewritePatternSet patterns(&getContext());
    patterns.add<Generalize>(&getContext()).add(writeOutLoops);
    add(patterns, decomposeGenerate, decomposePad, decomposeSplat, decomposeFromElements,
        decomposeConcat, decomposeSoftmax, decomposePack, decomposeUnpack, decomposeSelect,
        eraseCopy, eraseWholeExtract, eraseWholeInsert);
    if (failed(applyPatternsGreedily(getOperation(), std::move(patterns),
                                     GreedyRewriteConfig().setUseTopDownTraversal())))
      signalPassFailure();
  }
};

} // namespace
} // namespace stepwell
