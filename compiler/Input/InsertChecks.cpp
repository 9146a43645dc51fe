// Guards each op with the conditions that its verifier could not decide:
//   linalg.matmul ins(%a, %b : tensor<4x?xf32>, tensor<?x8xf32>)
//   ->  sw.assert (dim(%a, 1) == dim(%b, 0)), "... is {}, but ... is {}" before it
// Upstream's run-time verification aborts, and cannot say the numbers.

#include "compiler/Input/Build.h"
#include "compiler/Input/Facts.h"
#include "compiler/Input/Origin.h"
#include "compiler/Input/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Transforms/Transforms.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/DialectConversion.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

namespace stepwell {
#define GEN_PASS_DEF_INSERTCHECKSPASS
#include "compiler/Input/Passes.h.inc"

namespace {

/// Inserts the checks of one op, just before it.
class Checker {
public:
  Checker(Operation *op, SizeLookup findSize) : op(op), findSize(findSize), b(op->getLoc(), op) {}

  void run() {
    dropPromises();
    TypeSwitch<Operation *>(op)
        .Case<linalg::LinalgOp, sw::AttentionOp>(
            [&](auto nest) { checkLoops(nest.getIndexingMapsArray(), nest.getNumLoops()); })
        .Case([&](linalg::SoftmaxOp) { checkSameSizes(0, 1); })
        .Case([&](linalg::PackOp pack) { checkTiling(pack, 0, 1, !pack.getPaddingValue()); })
        .Case([&](linalg::UnPackOp unpack) { checkTiling(unpack, 1, 0, false); })
        .Case<tensor::EmptyOp, tensor::GenerateOp>([&](auto) { checkNewSizes(op->getOperands()); })
        .Case([&](tensor::SplatOp splat) { checkNewSizes(splat.getDynamicSizes()); })
        .Case([&](tensor::DimOp dim) { checkDimension(dim); })
        .Case([&](scf::ForOp loop) { checkStep(loop); })
        .Case([&](tensor::CastOp cast) { checkCast(cast); })
        .Case([&](tensor::ExpandShapeOp expand) { checkExpand(expand); })
        .Case([&](tensor::CollapseShapeOp collapse) { checkCollapse(collapse); })
        .Case([&](tensor::ConcatOp concat) { checkConcat(concat); })
        .Case([&](tensor::PadOp pad) { checkPad(pad); })
        .Case([&](tensor::ExtractOp at) { checkIndices(at.getTensor(), at.getIndices()); })
        .Case([&](tensor::InsertOp at) { checkIndices(at.getDest(), at.getIndices()); })
        .Case([&](tensor::ExtractSliceOp slice) { checkSlice(slice, slice.getSource()); })
        .Case([&](tensor::InsertSliceOp slice) { checkInsertSlice(slice); })
        .Case<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp>(
            [&](auto) { checkDivisor(false); })
        .Case<arith::DivSIOp, arith::RemSIOp, arith::CeilDivSIOp, arith::FloorDivSIOp>(
            [&](auto) { checkDivisor(true); });
  }

private:
  /// A broken promise gives poison, which would let LLVM drop the check of an index.
  void dropPromises() {
    if (isa<arith::ArithIntegerOverflowFlagsInterface>(op))
      op->setAttr("overflowFlags",
                  b.getAttr<arith::IntegerOverflowFlagsAttr>(arith::IntegerOverflowFlags::none));
    if (isa<arith::DivSIOp, arith::DivUIOp, arith::ShRSIOp, arith::ShRUIOp>(op))
      op->removeAttr("isExact");
  }

  void require(Condition condition, const Twine &message, ArrayRef<Index> values = {}) {
    emitCheck(b, condition, getOriginalName(op) + ": " + message, values);
  }

  Index sizeOf(Value tensor, int64_t dimension) {
    int64_t fixed = cast<ShapedType>(tensor.getType()).getDimSize(dimension);
    return ShapedType::isStatic(fixed) ? Index(fixed) : Index(b, findSize(tensor, dimension));
  }

  Index size(unsigned operand, int64_t dimension) {
    return sizeOf(op->getOperand(operand), dimension);
  }

  std::string describe(unsigned operand, int64_t dimension) {
    return llvm::formatv("dimension {0} of operand {1} ({2})", dimension, operand,
                         op->getOperand(operand).getType());
  }

  void requireEqual(unsigned first, int64_t firstDimension, unsigned second,
                    int64_t secondDimension) {
    Index x = size(first, firstDimension);
    Index y = size(second, secondDimension);
    if (x.isSameAs(y))
      return;
    require(equal(x, y),
            "sizes disagree: " + describe(first, firstDimension) + " is {}, but " +
                describe(second, secondDimension) + " is {}",
            {x, y});
  }

  void checkSameSizes(unsigned first, unsigned second, int64_t except = -1) {
    for (int64_t i : llvm::seq(cast<ShapedType>(op->getOperand(first).getType()).getRank()))
      if (i != except)
        requireEqual(first, i, second, i);
  }

  void checkLoops(ArrayRef<AffineMap> maps, unsigned loops) {
    // A loop's size is that of the first dimension that it indexes by itself.
    SmallVector<std::optional<std::pair<unsigned, int64_t>>> sources(loops);
    SmallVector<std::tuple<unsigned, int64_t, AffineExpr>> computed;
    for (auto [operand, map] : llvm::enumerate(maps)) {
      for (auto [dimension, index] : llvm::enumerate(map.getResults())) {
        auto loop = dyn_cast<AffineDimExpr>(index);
        if (!loop)
          computed.emplace_back(operand, dimension, index);
        else if (auto &source = sources[loop.getPosition()])
          requireEqual(source->first, source->second, operand, dimension);
        else
          source.emplace(operand, dimension);
      }
    }
    if (computed.empty())
      return;

    Condition isEmpty = false;
    SmallVector<Index> last;
    for (auto source : sources) {
      Index count = size(source->first, source->second);
      isEmpty = isEmpty | equal(count, 0);
      last.push_back(count - 1);
    }
    for (auto [operand, dimension, index] : computed) {
      auto [low, high] = getRange(index, last);
      Index limit = size(operand, dimension);
      Condition isInside = isEmpty | ((low >= 0) & (high < limit));
      std::string start = describe(operand, dimension) + " is {}, but ";
      if (!repeatsALoop(index)) {
        require(isInside, start + "its indices run from {} to {}", {limit, low, high});
        continue;
      }
      // The range is only a bound then, so where it is too wide every index is tried.
      emitIf(b, ~isInside, [&] {
        forEachIndex(index, last, {}, [&](Index value) {
          require((value >= 0) & (value < limit), start + "an index is {}", {limit, value});
        });
      });
    }
  }

  static bool repeatsALoop(AffineExpr index) {
    llvm::SmallDenseSet<AffineExpr> seen;
    return index
        .walk([&](AffineExpr part) {
          return WalkResult(success(!isa<AffineDimExpr>(part) || seen.insert(part).second));
        })
        .wasInterrupted();
  }

  void forEachIndex(AffineExpr index, ArrayRef<Index> last, SmallVector<OpFoldResult> position,
                    function_ref<void(Index)> body) {
    size_t loop = position.size();
    if (loop == last.size())
      return body({b, affine::makeComposedFoldedAffineApply(
                          b, b.getLoc(), AffineMap::get(loop, 0, index), position)});
    position.emplace_back();
    emitFor(b, 0, index.isFunctionOfDim(loop) ? last[loop] + 1 : 1, 1, [&](Index i) {
      position.back() = i.get(b);
      forEachIndex(index, last, position, body);
    });
  }

  /// The least and greatest value of `index` while each loop i runs from 0 to `last[i]`.
  std::pair<Index, Index> getRange(AffineExpr index, ArrayRef<Index> last) {
    if (auto loop = dyn_cast<AffineDimExpr>(index))
      return {0, last[loop.getPosition()]};
    if (auto constant = dyn_cast<AffineConstantExpr>(index))
      return {constant.getValue(), constant.getValue()};
    auto binary = cast<AffineBinaryOpExpr>(index);
    auto [low, high] = getRange(binary.getLHS(), last);
    auto [otherLow, otherHigh] = getRange(binary.getRHS(), last);
    auto apply = [&](Index x) {
      AffineExpr step =
          getAffineBinaryOpExpr(index.getKind(), b.getAffineDimExpr(0), binary.getRHS());
      return Index(b, affine::makeComposedFoldedAffineApply(b, b.getLoc(), step, {x.get(b)}));
    };
    if (index.getKind() == AffineExprKind::Add)
      return {low + otherLow, high + otherHigh};
    // In the other kinds the right side is a constant.
    Index first = apply(low);
    Index second = apply(high);
    if (index.getKind() != AffineExprKind::Mod)
      return {min(first, second), max(first, second)};
    Condition staysInOnePeriod = equal(second - first, high - low);
    return {select(staysInOnePeriod, first, 0), select(staysInOnePeriod, second, otherHigh - 1)};
  }

  template <typename Op>
  void checkTiling(Op relayout, unsigned plain, unsigned tiled, bool mustDivide) {
    int64_t rank = cast<ShapedType>(op->getOperand(plain).getType()).getRank();
    auto counts = llvm::map_to_vector(llvm::seq(rank), [&](int64_t i) { return size(plain, i); });
    for (auto [i, dimension, given] :
         llvm::enumerate(relayout.getInnerDimsPos(), relayout.getMixedTiles())) {
      Index tile(b, given);
      Index held = size(tiled, rank + i);
      require((tile > 0) & equal(tile, held),
              "a tile of size {} must be positive and equal " + describe(tiled, rank + i) + ", {}",
              {tile, held});
      tile = max(tile, 1);
      if (mustDivide)
        require(equal(counts[dimension] % tile, 0),
                "with no padding value, a size of {} must be a multiple of its tile, {}",
                {counts[dimension], tile});
      counts[dimension] = ceilDiv(counts[dimension], tile);
    }
    ArrayRef<int64_t> order = relayout.getOuterDimsPerm();
    for (int64_t i : llvm::seq(rank)) {
      Index needed = counts[order.empty() ? i : order[i]];
      require(equal(size(tiled, i), needed), describe(tiled, i) + " is {}, but there are {} tiles",
              {size(tiled, i), needed});
    }
  }

  void checkDimension(tensor::DimOp dim) {
    Index index(b, dim.getIndex());
    int64_t rank = dim.getSource().getType().getRank();
    require((index >= 0) & (index < rank), "there is no dimension {} in a tensor of rank {}",
            {index, rank});
    if (index.known())
      return;
    // Otherwise the tensor would have to be computed, only for its size.
    Index chosen = 0;
    for (int64_t i : llvm::seq(rank))
      chosen = select(equal(index, i), size(0, i), chosen);
    dim.replaceAllUsesWith(chosen.get(b));
  }

  void checkStep(scf::ForOp loop) {
    Index step(b, build::asIndex(b, loop.getStep()));
    require(loop.getUnsignedCmp() ? ~equal(step, 0) : step > 0,
            "the step must be positive, but is {}", step);
  }

  void checkNewSizes(ValueRange sizes) {
    for (Value given : sizes)
      require(Index(b, given) >= 0, "a size cannot be negative, but one is {}", Index(b, given));
  }

  void checkCast(tensor::CastOp cast) {
    for (auto [i, wanted] : llvm::enumerate(cast.getType().getShape()))
      if (ShapedType::isStatic(wanted))
        require(equal(size(0, i), wanted),
                llvm::formatv("{0} is {{}, but {1} needs {{}", describe(0, i), cast.getType()),
                {size(0, i), wanted});
  }

  Index multiply(Index x, Index y) {
    if (x.is(1) || y.is(1))
      return x * y;
    require(x <= Index(INT64_MAX) / max(y, 1), "the size {} * {} overflows", {x, y});
    return x * y;
  }

  void checkCollapse(tensor::CollapseShapeOp collapse) {
    for (const ReassociationIndices &group : collapse.getReassociationIndices()) {
      Index total = size(0, group.front());
      for (int64_t dimension : llvm::drop_begin(group))
        total = multiply(total, size(0, dimension));
    }
  }

  void checkExpand(tensor::ExpandShapeOp expand) {
    checkNewSizes(expand.getOutputShape());
    SmallVector<OpFoldResult> sizes = expand.getMixedOutputShape();
    for (auto [i, group] : llvm::enumerate(expand.getReassociationIndices())) {
      Index total = 1;
      for (int64_t dimension : group)
        total = multiply(total, {b, sizes[dimension]});
      require(equal(size(0, i), total),
              describe(0, i) + " is {}, but the sizes that it expands to multiply to {}",
              {size(0, i), total});
    }
  }

  void requireResultSize(int64_t dimension, Index actual) {
    auto type = cast<ShapedType>(op->getResult(0).getType());
    if (!type.isDynamicDim(dimension))
      require(equal(actual, type.getDimSize(dimension)),
              llvm::formatv("dimension {0} of the result comes to {{}, but its type is {1}",
                            dimension, type),
              actual);
  }

  void checkConcat(tensor::ConcatOp concat) {
    auto axis = static_cast<int64_t>(concat.getDim());
    Index total = 0;
    for (unsigned operand : llvm::seq(op->getNumOperands())) {
      if (operand != 0)
        checkSameSizes(0, operand, axis);
      total = total + size(operand, axis);
    }
    for (int64_t i : llvm::seq(concat.getRank()))
      requireResultSize(i, i == axis ? total : size(0, i));
  }

  void checkPad(tensor::PadOp pad) {
    constexpr int64_t kLargest = INT64_MAX / 4;
    for (auto [i, before, after] : llvm::enumerate(pad.getMixedLowPad(), pad.getMixedHighPad())) {
      Index low(b, before);
      Index high(b, after);
      require((min(low, high) >= 0) & (max(low, high) <= kLargest),
              "padding of {} and {} is negative or too large", {low, high});
      requireResultSize(i, low + size(0, i) + high);
    }
  }

  void checkIndices(Value tensor, ValueRange indices) {
    for (auto [i, given] : llvm::enumerate(indices)) {
      Index index(b, given);
      Index limit = sizeOf(tensor, i);
      require((index >= 0) & (index < limit),
              llvm::formatv("index {{} is outside dimension {0} of {1}, whose size is {{}", i,
                            tensor.getType()),
              {index, limit});
    }
  }

  void checkSlice(OffsetSizeAndStrideOpInterface slice, Value whole) {
    for (auto [i, givenOffset, givenCount, givenStride] :
         llvm::enumerate(slice.getMixedOffsets(), slice.getMixedSizes(), slice.getMixedStrides())) {
      Index offset(b, givenOffset);
      Index count(b, givenCount);
      Index stride(b, givenStride);
      Index limit = sizeOf(whole, i);
      if (offset.is(0) && stride.is(1) && count.isSameAs(limit))
        continue;
      // By division, since the position of the last element could overflow.
      Index room = select(stride < 0, offset, limit - 1 - offset);
      Index steps = max(room, 0) / max(max(stride, 0 - stride), 1);
      Condition fits = (count > 0) & (offset >= 0) & (offset < limit) &
                       (equal(stride, 0) | (count - 1 <= steps));
      require(equal(count, 0) | fits,
              llvm::formatv("{{} elements from offset {{} with stride {{} are not inside dimension "
                            "{0} of {1}, whose size is {{}",
                            i, whole.getType()),
              {count, offset, stride, limit});
    }
  }

  void checkInsertSlice(tensor::InsertSliceOp slice) {
    checkSlice(slice, slice.getDest());
    llvm::SmallBitVector dropped = slice.getDroppedDims();
    int64_t dimension = 0;
    for (auto [i, given] : llvm::enumerate(slice.getMixedSizes())) {
      if (dropped[i])
        continue;
      require(equal(size(0, dimension), Index(b, given)),
              describe(0, dimension) + " is {}, but the slice has {}",
              {size(0, dimension), Index(b, given)});
      ++dimension;
    }
  }

  /// x86 traps on a zero divisor, and on the most negative number over -1.
  void checkDivisor(bool isSigned) {
    Value divisor = op->getOperand(1);
    Type type = divisor.getType();
    APInt known;
    if (!type.isIntOrIndex() ||
        (matchPattern(divisor, m_ConstantInt(&known)) && known.isStrictlyPositive()))
      return;
    unsigned width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
    auto constant = [&](const APInt &value) {
      return arith::ConstantOp::create(b, b.getIntegerAttr(type, value));
    };
    auto is = [&](Value x, const APInt &value) {
      return Condition(
          b, arith::CmpIOp::create(b, arith::CmpIPredicate::eq, x, constant(value)).getResult());
    };
    require(~is(divisor, APInt::getZero(width)), "division by zero");
    if (!isSigned)
      return;
    // Dividing by 1 instead gives the quotient that wraps around, and the right remainder.
    Condition overflows = is(op->getOperand(0), APInt::getSignedMinValue(width)) &
                          is(divisor, APInt::getAllOnes(width));
    op->setOperand(
        1, arith::SelectOp::create(b, overflows.get(b), constant(APInt(width, 1)), divisor));
  }

  Operation *op;
  SizeLookup findSize;
  Emitter b;
};

struct InsertChecks : impl::InsertChecksPassBase<InsertChecks> {
  /// Affine ops hide divisions and loops. Upstream's passes for them would also fold other ops.
  LogicalResult lowerAffineOps() {
    SmallVector<Operation *> ops;
    getOperation().walk([&](Operation *op) {
      if (isa_and_present<affine::AffineDialect>(op->getDialect()))
        ops.push_back(op);
    });
    RewritePatternSet patterns(&getContext());
    populateAffineToStdConversionPatterns(patterns);
    affine::populateAffineExpandIndexOpsPatterns(patterns);
    ConversionTarget target(getContext());
    target.markUnknownOpDynamicallyLegal(
        [](Operation *op) { return !isa<affine::AffineDialect>(op->getDialect()); });
    return applyPartialConversion(ops, target, std::move(patterns));
  }

  void runOnOperation() override {
    if (failed(lowerAffineOps()))
      return signalPassFailure();
    simplifyWithFacts(getOperation(),
                      [](Operation *op, SizeLookup findSize) { Checker(op, findSize).run(); });
  }
};

} // namespace
} // namespace stepwell
