// Undoes the tiling that a dispatch was written with, so that flow can choose the target's own:
//   scf.for %i = 0 to 256 step 64 iter_args(%c) {
//     insert_slice (matmul %a[%i][64], %b, %c[%i][64]) into %c[%i][64] }
//   ->  insert_slice (matmul %a[0][256], %b, %c[0][256]) into %c[0][256]
// The loop becomes its first iteration, with a tile as large as all of them. That is right if each
// tensor runs along the tile in at most one dimension, and no op mixes the places in it.

#include "compiler/Input/Iree/Passes.h"
#include "compiler/Input/Iree/Shapes.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {
#define GEN_PASS_DEF_UNTILEPASS
#include "compiler/Input/Iree/Passes.h.inc"

static std::optional<int64_t> asConstant(AffineExpr expr) {
  auto constant = dyn_cast_if_present<AffineConstantExpr>(expr);
  return constant ? std::optional(constant.getValue()) : std::nullopt;
}

namespace {

/// The tile of a loop: where its indices say that it starts, and how long it is.
class Tile {
public:
  explicit Tile(scf::ForOp loop)
      : loop(loop), index(getAffineDimExpr(0, loop.getContext())),
        varying({loop.getInductionVar()}) {}

  bool varies(OpFoldResult value) const { return varying.contains(dyn_cast<Value>(value)); }
  void noteVarying(ValueRange values) { varying.insert_range(values); }

  /// `value` in terms of the loop's index and of values that do not vary. Null if it is not affine.
  AffineExpr express(OpFoldResult value, int depth = 0) {
    constexpr int kDeepest = 4;
    if (std::optional<int64_t> constant = getConstantIntValue(value))
      return getAffineConstantExpr(*constant, loop.getContext());
    auto given = cast<Value>(value);
    if (given == loop.getInductionVar())
      return index;
    AffineExpr first = index;
    AffineExpr second = getAffineDimExpr(1, loop.getContext());
    Operation *op = depth < kDeepest ? given.getDefiningOp() : nullptr;
    AffineExpr result;
    if (auto apply = dyn_cast_if_present<affine::AffineApplyOp>(op))
      result = substitute(apply.getAffineMap(), 0, apply.getOperands(), depth);
    else if (isa_and_present<arith::AddIOp>(op))
      result = substitute(AffineMap::get(2, 0, first + second), 0, op->getOperands(), depth);
    else if (isa_and_present<arith::MulIOp>(op))
      result = substitute(AffineMap::get(0, 2, symbol(0) * symbol(1)), 0, op->getOperands(), depth);
    if (result || varies(given))
      return result;
    return symbol(symbols.try_emplace(given, symbols.size()).first->second);
  }

  /// Whether `offset` advances by one tile in each iteration. The first one asked of sets its size.
  bool isOffset(OpFoldResult offset) {
    AffineExpr expr = express(offset);
    AffineExpr slope = expr ? simplify(expr.replace(index, index + 1) - expr) : nullptr;
    std::optional<int64_t> step = asConstant(express(loop.getStep()));
    if (!asConstant(slope) || !step || !isSmall(*asConstant(slope)) || !isSmall(*step))
      return false;
    if (scale == 0) {
      scale = *asConstant(slope);
      size = scale * *step;
    }
    return scale == *asConstant(slope);
  }

  /// Whether `given` is the tile's size. Either every tile is whole, or the last is cut short in
  /// all tensors alike.
  bool isSize(OpFoldResult given) {
    bool isWhole = asConstant(express(given)) == size;
    AffineExpr limit = isWhole ? AffineExpr() : findLimit(given);
    if (!isWhole && !limit)
      return false;
    if (!end)
      end = limit;
    return *end == limit;
  }

  /// The sizes of all tiles together.
  Index emitTotal(Emitter &b) {
    if (std::optional<int64_t> total = asConstant(end.value_or(nullptr)))
      return *total;
    std::optional<int64_t> known = asConstant(express(loop.getUpperBound()));
    Index bound = known ? *known : Index(b, loop.getUpperBound());
    // A bare size lets later passes see that a slice is all of its tensor.
    Index reach = (isTensorSize(loop.getUpperBound()) ? bound : max(bound, 0)) * scale;
    return end.value_or(nullptr) ? reach : roundUp(reach, size);
  }

private:
  static bool isSmall(int64_t value) { return value > 0 && llvm::isInt<32>(value); }
  /// Whether `value` is the size of a tensor that exists before the loop, and so not negative.
  bool isTensorSize(Value value) {
    return value.getDefiningOp<tensor::DimOp>() ||
           llvm::any_of(value.getUsers(), [&](Operation *op) {
             Operation *later = op->getBlock()->findAncestorOpInBlock(*loop);
             return isa<tensor::EmptyOp>(op) && later && op->isBeforeInBlock(later);
           });
  }

  AffineExpr symbol(unsigned position) { return getAffineSymbolExpr(position, loop.getContext()); }
  AffineExpr simplify(AffineExpr expr) { return simplifyAffineExpr(expr, 1, symbols.size()); }

  AffineExpr substitute(AffineMap map, unsigned result, ValueRange operands, int depth) {
    auto exprs = llvm::map_to_vector(operands, [&](Value v) { return express(v, depth + 1); });
    if (llvm::is_contained(exprs, nullptr))
      return {};
    AffineExpr expr = map.getResult(result).replaceDimsAndSymbols(
        ArrayRef(exprs).take_front(map.getNumDims()), ArrayRef(exprs).drop_front(map.getNumDims()));
    return expr.isPureAffine() ? simplify(expr) : nullptr;
  }

  /// N, if `given` is min(size, N - offset) and the last tile ends at N.
  AffineExpr findLimit(OpFoldResult given) {
    auto least = varies(given) ? cast<Value>(given).getDefiningOp<affine::AffineMinOp>() : nullptr;
    if (!least || least.getMap().getNumResults() != 2)
      return {};
    AffineExpr whole = substitute(least.getMap(), 0, least.getOperands(), 0);
    AffineExpr rest = substitute(least.getMap(), 1, least.getOperands(), 0);
    if (asConstant(rest))
      std::swap(whole, rest);
    if (asConstant(whole) != size || !rest)
      return {};
    AffineExpr limit = simplify(rest + index * scale);
    AffineExpr reach = simplify(express(loop.getUpperBound()) * scale);
    bool isInLastTile = asConstant(limit) > 0 && reach.ceilDiv(size) == limit.ceilDiv(size);
    return limit == reach || isInLastTile ? limit : nullptr;
  }

  scf::ForOp loop;
  AffineExpr index;
  DenseSet<Value> varying;
  DenseMap<Value, unsigned> symbols;
  int64_t scale = 0;
  int64_t size = 0;
  /// Null if all tiles are whole.
  std::optional<AffineExpr> end;
};

class Untiler {
public:
  explicit Untiler(scf::ForOp loop) : loop(loop), body(*loop.getBody()), tile(loop) {}

  void run() {
    if (!loop.getInductionVar().getType().isIndex() || loop.getUnsignedCmp() ||
        asConstant(tile.express(loop.getLowerBound())) != 0 || !findTiledSlices())
      return;
    copyEmptyTensors();
    if (!llvm::all_of(body.without_terminator(), [&](Operation &op) { return relate(&op); }))
      return;
    if (llvm::all_of(loop.getRegionIterArgs(),
                     [&](BlockArgument x) { return isCarriedRight(x); }) &&
        !axes.isEquivalent(kTiled, kFixed) &&
        llvm::all_of(body.without_terminator(), [&](Operation &op) { return keepsApart(&op); }))
      rewrite();
  }

private:
  /// A dimension of a tensor, or a loop of an op. Those that must have one size form a class.
  using Axis = std::pair<const void *, int64_t>;
  static constexpr Axis kTiled = {nullptr, 0};
  static constexpr Axis kFixed = {nullptr, 1};

  static int64_t getRank(Value value) {
    auto type = dyn_cast<RankedTensorType>(value.getType());
    return type ? type.getRank() : 0;
  }

  /// A tensor from outside is as large as it is.
  Axis axis(Value tensor, int64_t dimension) {
    return tensor.getParentBlock() == &body ? Axis(tensor.getAsOpaquePointer(), dimension) : kFixed;
  }

  /// Negative, since an op and its result may have one address.
  static Axis loopAxis(Operation *op, int64_t position) { return {op, -1 - position}; }

  bool isTiled(Axis which) { return axes.isEquivalent(which, kTiled); }

  void join(Value first, Value second) {
    for (int64_t i : llvm::seq(getRank(first)))
      axes.unionSets(axis(first, i), axis(second, i));
  }

  void fix(Value tensor) {
    for (int64_t i : llvm::seq(getRank(tensor)))
      axes.unionSets(axis(tensor, i), kFixed);
  }

  bool findTiledSlices() {
    auto varies = [&](OpFoldResult value) { return tile.varies(value); };
    for (Operation &op : body) {
      if (llvm::none_of(op.getResultTypes(), llvm::IsaPred<TensorType>) &&
          llvm::any_of(op.getOperands(), varies))
        tile.noteVarying(op.getResults());
      if (!isa<tensor::ExtractSliceOp, tensor::InsertSliceOp>(op))
        continue;
      auto slice = cast<OffsetSizeAndStrideOpInterface>(op);
      for (auto [i, offset] : llvm::enumerate(slice.getMixedOffsets()))
        if (varies(offset) && (!tile.isOffset(offset) ||
                               !tiledSlices.try_emplace(&op, i, tile.express(offset)).second))
          return false;
    }
    return !tiledSlices.empty();
  }

  /// One that was hoisted or shared would tie together sizes that have nothing in common.
  void copyEmptyTensors() {
    for (Operation &op : body.without_terminator()) {
      for (OpOperand &use : op.getOpOperands()) {
        auto empty = use.get().getDefiningOp<tensor::EmptyOp>();
        if (empty && (empty->getBlock() != &body || !empty->hasOneUse()))
          use.set(OpBuilder(&op).clone(*empty)->getResult(0));
      }
    }
  }

  template <typename Op>
  bool relateSlice(Op slice, Value whole, Value part) {
    llvm::SmallBitVector dropped = slice.getDroppedDims();
    int64_t next = 0;
    for (auto [i, offset, size, stride] :
         llvm::enumerate(slice.getMixedOffsets(), slice.getMixedSizes(), slice.getMixedStrides())) {
      Axis outer = axis(whole, i);
      Axis inner = dropped[i] ? kFixed : axis(part, next++);
      bool startsAtZero = asConstant(tile.express(offset)) == 0 && isOneInteger(stride);
      if (tile.varies(offset)) {
        if (!isOneInteger(stride) || !tile.isSize(size))
          return false;
        axes.unionSets(inner, kTiled);
        axes.unionSets(outer, kFixed);
      } else if (tile.varies(size) || tile.varies(stride)) {
        if (!startsAtZero || !tile.isSize(size))
          return false;
        axes.unionSets(inner, kTiled);
        axes.unionSets(outer, kTiled);
      } else {
        bool isAll = startsAtZero && asConstant(tile.express(size)) ==
                                         cast<ShapedType>(whole.getType()).getDimSize(i);
        axes.unionSets(inner, isAll ? outer : kFixed);
        axes.unionSets(outer, inner);
      }
    }
    return true;
  }

  bool relateLoops(linalg::LinalgOp op) {
    SetVector<Value> captured;
    getUsedValuesDefinedAbove(op->getRegions(), captured);
    if (!op.hasPureTensorSemantics() ||
        !llvm::all_of(captured, [&](Value v) { return isSteady(v); }))
      return false;
    op->walk([&](linalg::IndexOp index) { axes.unionSets(loopAxis(op, index.getDim()), kFixed); });
    for (auto [operand, map] : llvm::zip(op->getOperands(), op.getIndexingMapsArray())) {
      if (tile.varies(operand))
        return false;
      for (auto [i, expr] : llvm::enumerate(map.getResults())) {
        if (!isa<AffineDimExpr>(expr))
          axes.unionSets(axis(operand, i), kFixed);
        for (int64_t position : llvm::seq(map.getNumDims()))
          if (expr.isFunctionOfDim(position))
            axes.unionSets(axis(operand, i), loopAxis(op, position));
      }
    }
    for (auto [result, initial] : llvm::zip(op->getResults(), op.getDpsInits()))
      join(result, initial);
    return true;
  }

  /// Whether `value` is the same in every iteration, and will keep its type.
  bool isSteady(Value value) {
    return isa<TensorType>(value.getType()) ? value.getParentBlock() != &body : !tile.varies(value);
  }

  /// Notes which of `op`'s axes are one. False if the loop cannot be untiled.
  bool relate(Operation *op) {
    return TypeSwitch<Operation *, bool>(op)
        .Case([&](linalg::LinalgOp linalgOp) { return relateLoops(linalgOp); })
        .Case([&](tensor::ExtractSliceOp slice) {
          return relateSlice(slice, slice.getSource(), slice.getResult());
        })
        .Case([&](tensor::InsertSliceOp slice) {
          join(slice.getResult(), slice.getDest());
          return relateSlice(slice, slice.getDest(), slice.getSource());
        })
        .Case([&](tensor::CastOp cast) {
          join(cast.getResult(), cast.getSource());
          return true;
        })
        .Case([&](tensor::EmptyOp empty) {
          for (auto [i, size] : llvm::enumerate(empty.getMixedSizes()))
            if (tile.varies(size))
              axes.unionSets(axis(empty, i), kTiled);
          return true;
        })
        .Default([&](Operation *) {
          llvm::for_each(op->getResults(), [&](Value result) { fix(result); });
          bool makesTensors = llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>);
          return op->getNumRegions() == 0 && isMemoryEffectFree(op) &&
                 llvm::all_of(op->getOperands(), [&](Value operand) {
                   return isSteady(operand) || (!makesTensors && isIndexArithmetic(op));
                 });
        });
  }

  /// These cannot fail, so nothing is lost when only the first iteration's are left.
  static bool isIndexArithmetic(Operation *op) {
    return isa<affine::AffineApplyOp, affine::AffineMinOp, arith::AddIOp, arith::MulIOp>(op);
  }

  /// A carried tensor is either an accumulator, or read and written only in the tile.
  bool isCarriedRight(BlockArgument argument) {
    OpOperand *yielded = loop.getTiedLoopYieldedValue(argument);
    fix(argument);
    if (auto op =
            argument.hasOneUse() ? dyn_cast<linalg::LinalgOp>(*argument.user_begin()) : nullptr) {
      OpOperand *use = &*argument.use_begin();
      if (!op.isDpsInit(use) || op.getTiedOpResult(use) != yielded->get() ||
          !yielded->get().hasOneUse())
        return false;
      accumulators.insert(use);
      // Later reductions stay inside this one, as they were.
      SmallVector<unsigned> reductions;
      op.getReductionDims(reductions);
      return !reductions.empty() && isTiled(loopAxis(op, reductions.front()));
    }

    std::optional<std::pair<size_t, AffineExpr>> place;
    for (Value current = argument;;) {
      Value next;
      for (OpOperand &use : current.getUses()) {
        if (&use == yielded)
          continue;
        auto found = tiledSlices.find(use.getOwner());
        if (found == tiledSlices.end() || found->second != place.value_or(found->second))
          return false;
        place = found->second;
        if (auto insert = dyn_cast<tensor::InsertSliceOp>(use.getOwner())) {
          if (next || &use != &insert.getDestMutable())
            return false;
          next = insert;
          updates.insert(insert);
        }
      }
      if (!next || current == yielded->get())
        return !next && current == yielded->get();
      current = next;
    }
  }

  /// Whether a place in the tile only ever leads to the same place.
  bool keepsApart(Operation *op) {
    auto countTiled = [&](int64_t count, auto getAxis) {
      return llvm::count_if(llvm::seq(count), [&](int64_t i) { return isTiled(getAxis(i)); });
    };
    for (Value result : op->getResults())
      if (countTiled(getRank(result), [&](int64_t i) { return axis(result, i); }) > 1)
        return false;
    if (auto empty = dyn_cast<tensor::EmptyOp>(op))
      return llvm::all_of(llvm::enumerate(empty.getMixedSizes()), [&](auto size) {
        return !isTiled(axis(empty, size.index())) || tile.isSize(size.value());
      });
    if (isa<tensor::InsertSliceOp>(op))
      return tiledSlices.contains(op) == updates.contains(op);
    auto linalgOp = dyn_cast<linalg::LinalgOp>(op);
    if (!linalgOp)
      return true;
    int64_t loops = countTiled(linalgOp.getNumLoops(), [&](int64_t i) { return loopAxis(op, i); });
    return loops <= 1 && llvm::all_of(linalgOp.getDpsInitsMutable(), [&](OpOperand &initial) {
             Value value = initial.get();
             return accumulators.contains(&initial) ||
                    countTiled(getRank(value), [&](int64_t i) { return axis(value, i); }) == loops;
           });
  }

  template <typename Op>
  void resize(Op slice, Value part, OpFoldResult total) {
    SmallVector<OpFoldResult> sizes = slice.getMixedSizes();
    llvm::SmallBitVector dropped = slice.getDroppedDims();
    int64_t next = 0;
    for (auto [i, size] : llvm::enumerate(sizes))
      if (!dropped[i] && isTiled(axis(part, next++)))
        size = total;
    auto [fixed, dynamic] = decomposeMixedValues(sizes);
    slice.getSizesMutable().assign(dynamic);
    slice.setStaticSizes(fixed);
  }

  void retype(Value value, int64_t total) {
    for (int64_t i : llvm::seq(getRank(value))) {
      if (!isTiled(axis(value, i)))
        continue;
      auto type = cast<RankedTensorType>(value.getType());
      auto shape = llvm::to_vector(type.getShape());
      shape[i] = total;
      value.setType(type.clone(shape));
    }
  }

  void rewrite() {
    Emitter b(loop.getLoc(), loop);
    OpFoldResult total = iree::asOperands(b, tile.emitTotal(b)).front();
    // Sizes first: they are matched to dimensions by the types as they were.
    for (Operation &op : body) {
      if (auto extract = dyn_cast<tensor::ExtractSliceOp>(op)) {
        resize(extract, extract.getResult(), total);
      } else if (auto insert = dyn_cast<tensor::InsertSliceOp>(op)) {
        resize(insert, insert.getSource(), total);
      } else if (auto empty = dyn_cast<tensor::EmptyOp>(op)) {
        SmallVector<OpFoldResult> sizes = empty.getMixedSizes();
        for (auto [i, size] : llvm::enumerate(sizes))
          size = isTiled(axis(empty, i)) ? total : size;
        empty->setOperands(decomposeMixedValues(sizes).second);
      }
    }
    for (Operation &op : body)
      for (Value result : op.getResults())
        retype(result, getConstantIntValue(total).value_or(ShapedType::kDynamic));

    IRRewriter rewriter(b);
    Operation *yield = body.getTerminator();
    Values first = {loop.getLowerBound()};
    llvm::append_range(first, loop.getInitArgs());
    rewriter.inlineBlockBefore(&body, loop, first);
    rewriter.replaceOp(loop, yield->getOperands());
    rewriter.eraseOp(yield);
  }

  scf::ForOp loop;
  Block &body;
  Tile tile;
  llvm::EquivalenceClasses<Axis> axes;
  /// The dimension in which each is at the tile, and its offset there.
  DenseMap<Operation *, std::pair<size_t, AffineExpr>> tiledSlices;
  /// What writes to a carried tensor.
  DenseSet<Operation *> updates;
  DenseSet<OpOperand *> accumulators;
};

struct Untile : impl::UntilePassBase<Untile> {
  void runOnOperation() override {
    getOperation().walk([](scf::ForOp loop) { Untiler(loop).run(); });
  }
};

} // namespace
} // namespace stepwell
