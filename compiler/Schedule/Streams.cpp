#include "compiler/Schedule/Streams.h"

#include "compiler/Dialect/Generic.h"
#include "compiler/Dialect/Sizes.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {

using Kind = Stream::Kind;

static int64_t estimate(int64_t size) { return ShapedType::isDynamic(size) ? kAssumedSize : size; }

SmallVector<int64_t> estimateSizes(ArrayRef<int64_t> shape) {
  return llvm::map_to_vector(shape, estimate);
}

static SmallVector<int64_t> estimateSizes(Value tensor) {
  return estimateSizes(cast<ShapedType>(tensor.getType()).getShape());
}

SmallVector<int64_t> estimateLoopSizes(linalg::LinalgOp op) {
  auto getSize = [](Value tensor, int64_t i) { return Index(estimateSizes(tensor)[i]); };
  return llvm::map_to_vector(getLoopSizes(op, getSize), [](Index size) { return *size.known(); });
}

int64_t getGroupSize(ArrayRef<int64_t> group, ArrayRef<int64_t> sizes) {
  constexpr int64_t kCap = int64_t{1} << 31;
  int64_t size = 1;
  for (int64_t member : group)
    size = std::min(size * std::min(sizes[member], kCap), kCap);
  return size;
}

static Stream getDense(Value tensor, Kind kind = Kind::Memory) {
  SmallVector<int64_t> strides = estimateSizes(tensor);
  int64_t stride = 1;
  for (int64_t &entry : llvm::reverse(strides))
    stride = times(stride, std::exchange(entry, entry == 1 ? 0 : stride));
  Type element = getElementTypeOrSelf(tensor);
  return {kind, strides, 1, element.isIntOrFloat() ? element.getIntOrFloatBitWidth() : 64};
}

static Stream getNumber(int64_t dimension, int64_t rank, Kind kind = Kind::Number) {
  Stream stream = {kind, SmallVector<int64_t>(rank)};
  stream.strides[dimension] = 1;
  return stream;
}

static void append(Streams &to, const Streams &more) {
  for (const Stream &stream : more)
    if (!llvm::is_contained(to, stream))
      to.push_back(stream);
}

/// How far `index` usually moves with one step of `loop`.
static int64_t getSlope(AffineExpr index, unsigned loop) {
  auto binary = dyn_cast<AffineBinaryOpExpr>(index);
  if (!binary)
    return index.isFunctionOfDim(loop) ? 1 : 0;
  int64_t slope = getSlope(binary.getLHS(), loop);
  if (binary.getKind() == AffineExprKind::Add)
    return plus(slope, getSlope(binary.getRHS(), loop));
  auto constant = dyn_cast<AffineConstantExpr>(binary.getRHS());
  if (!constant || binary.getKind() == AffineExprKind::Mod)
    return slope;
  return binary.getKind() == AffineExprKind::Mul ? times(slope, constant.getValue()) : 0;
}

/// From the dimensions of an operand to the loops that `map` indexes it with.
static Streams toLoops(Streams streams, AffineMap map) {
  unsigned loops = map.getNumDims();
  for (Stream &stream : streams) {
    SmallVector<int64_t> strides(loops);
    for (auto [index, stride] : llvm::zip_equal(map.getResults(), stream.strides))
      for (unsigned loop : llvm::seq(loops))
        strides[loop] = plus(strides[loop], times(stride, getSlope(index, loop)));
    stream.strides = strides;
  }
  for (AffineExpr index : map.getResults())
    for (unsigned loop : llvm::seq(loops))
      if (!isa<AffineDimExpr>(index) && index.isFunctionOfDim(loop))
        streams.push_back(getNumber(loop, loops));
  return streams;
}

/// The other way, for a map that indexes plainly.
static Streams toDimensions(Streams streams, AffineMap map) {
  for (Stream &stream : streams)
    stream.strides = llvm::map_to_vector(map.getResults(), [&](AffineExpr index) {
      auto loop = dyn_cast<AffineDimExpr>(index);
      return loop ? stream.strides[loop.getPosition()] : 0;
    });
  return streams;
}

static Streams throughSlice(Streams streams, OffsetSizeAndStrideOpInterface slice,
                            const llvm::SmallBitVector &dropped, Value whole) {
  auto kept = llvm::to_vector((~dropped).set_bits());
  for (Stream &stream : streams)
    stream.strides = llvm::map_to_vector(kept, [&](int64_t i) {
      return times(stream.strides[i], estimate(slice.getStaticStrides()[i]));
    });
  for (auto [position, i] : llvm::enumerate(kept)) {
    int64_t size = slice.getStaticSizes()[i];
    if (ShapedType::isDynamic(size) || size != cast<ShapedType>(whole.getType()).getDimSize(i) ||
        slice.getStaticOffsets()[i] != 0 || slice.getStaticStrides()[i] != 1)
      streams.push_back(getNumber(static_cast<int64_t>(position), std::ssize(kept)));
  }
  return streams;
}

static Streams throughExpansion(Streams streams, tensor::ExpandShapeOp op) {
  SmallVector<int64_t> sizes = estimateSizes(op.getResult());
  for (Stream &stream : streams) {
    SmallVector<int64_t> strides(sizes.size());
    for (auto [group, outer] : llvm::zip_equal(op.getReassociationIndices(), stream.strides)) {
      int64_t stride = outer;
      for (int64_t i : llvm::reverse(group)) {
        strides[i] = sizes[i] == 1 ? 0 : stride;
        stride = times(stride, sizes[i]);
      }
    }
    stream.strides = strides;
  }
  return streams;
}

static Streams throughCollapse(Streams streams, tensor::CollapseShapeOp op) {
  SmallVector<int64_t> sizes = estimateSizes(op.getSrc());
  Streams numbers;
  SmallVector<int64_t> innermost;
  for (auto [i, group] : llvm::enumerate(op.getReassociationIndices())) {
    SmallVector<Loops> runs = mergeDimensions(group, sizes, streams);
    innermost.push_back(runs.empty() ? group.back() : runs.back().back());
    if (runs.size() > 1)
      numbers.push_back(getNumber(static_cast<int64_t>(i), op.getResultType().getRank()));
  }
  for (Stream &stream : streams)
    stream.strides = llvm::map_to_vector(innermost, [&](int64_t i) { return stream.strides[i]; });
  append(streams, numbers);
  return streams;
}

Streams StreamAnalysis::getLoopReads(linalg::GenericOp op) {
  Streams streams;
  for (OpOperand *input : op.getDpsInputOperands())
    if (!op.isScalar(input) && op.payloadUsesValueFromOperand(input))
      append(streams, toLoops(getReads(input->get()), op.getMatchingIndexingMap(input)));
  op.getBody()->walk([&](linalg::IndexOp index) {
    append(streams, {getNumber(static_cast<int64_t>(index.getDim()), op.getNumLoops())});
  });
  return streams;
}

Streams StreamAnalysis::getReads(Value tensor) {
  if (!reads.contains(tensor)) {
    Streams streams = computeReads(tensor);
    reads[tensor] = std::move(streams);
  }
  return reads[tensor];
}

Streams StreamAnalysis::computeReads(Value tensor) {
  Operation *producer = tensor.getDefiningOp();
  if (!producer || llvm::is_contained(stored, producer))
    return {getDense(tensor)};
  return TypeSwitch<Operation *, Streams>(producer)
      .Case<tensor::EmptyOp, linalg::FillOp>([](auto) { return Streams(); })
      .Case([&](tensor::CastOp op) { return getReads(op.getSource()); })
      .Case([&](tensor::ExpandShapeOp op) { return throughExpansion(getReads(op.getSrc()), op); })
      .Case([&](tensor::CollapseShapeOp op) { return throughCollapse(getReads(op.getSrc()), op); })
      .Case([&](tensor::ExtractSliceOp op) {
        return throughSlice(getReads(op.getSource()), op, op.getDroppedDims(), op.getSource());
      })
      .Case([&](tensor::PadOp op) {
        Streams streams = getReads(op.getSource());
        for (unsigned i : op.getPaddedDims().set_bits())
          streams.push_back(getNumber(i, op.getType().getRank(), Kind::Padding));
        return streams;
      })
      .Case([&](linalg::GenericOp op) {
        Streams streams = getLoopReads(op);
        for (Stream &stream : streams)
          stream.weight *=
              static_cast<double>(getGroupSize(getReducedLoops(op), estimateLoopSizes(op)));
        for (OpOperand &init : op.getDpsInitsMutable())
          if (readsDestination(init))
            append(streams, toLoops(getReads(init.get()), op.getMatchingIndexingMap(&init)));
        streams = toDimensions(streams, op.getIndexingMapMatchingResult(cast<OpResult>(tensor)));
        if (isReduction(op))
          streams.push_back(getDense(tensor, Kind::Reduction));
        return streams;
      })
      .Default([&](Operation *) { return Streams{getDense(tensor)}; });
}

Value getWalkedTensor(Operation *op) {
  auto insert = dyn_cast<tensor::InsertSliceOp>(op);
  return insert ? Value(insert.getSource()) : op->getResult(0);
}

Streams StreamAnalysis::getAccesses(Operation *op) {
  Streams streams = getReads(getWalkedTensor(op));
  if (auto insert = dyn_cast<tensor::InsertSliceOp>(op)) {
    streams.append(throughSlice({getDense(insert)}, insert, insert.getDroppedDims(), insert));
    return streams;
  }
  streams.push_back(getDense(op->getResult(0)));
  for (OpResult other : op->getResults().drop_front()) {
    auto generic = cast<linalg::GenericOp>(op);
    streams.append(
        toDimensions(toLoops({getDense(other)}, generic.getIndexingMapMatchingResult(other)),
                     generic.getIndexingMapMatchingResult(op->getResult(0))));
  }
  return streams;
}

SmallVector<Loops> mergeDimensions(ArrayRef<int64_t> candidates, ArrayRef<int64_t> sizes,
                                   const Streams &streams) {
  SmallVector<Loops> groups;
  for (int64_t inner : candidates) {
    if (sizes[inner] == 1)
      continue;
    if (groups.empty() || !llvm::all_of(streams, [&](const Stream &stream) {
          return stream.strides[groups.back().back()] == times(stream.strides[inner], sizes[inner]);
        }))
      groups.emplace_back();
    groups.back().push_back(inner);
  }
  return groups;
}

double estimateAccessCost(ArrayRef<int64_t> group, ArrayRef<int64_t> sizes,
                          const Streams &streams) {
  constexpr int64_t kLanes = 8;
  auto lanes = static_cast<double>(std::clamp<int64_t>(getGroupSize(group, sizes), 1, kLanes));
  double cost = 1 / lanes;
  for (const Stream &stream : streams) {
    if (stream.kind != Kind::Memory)
      continue;
    int64_t stride = stream.strides[group.back()];
    double accesses = stride == 0 || stride == 1 ? 1 : isDense(stride) ? 3 : lanes;
    cost += stream.weight * accesses / lanes;
  }
  return cost;
}

ReductionPlan planReduction(linalg::GenericOp op, StreamAnalysis &analysis) {
  SmallVector<int64_t> sizes = estimateLoopSizes(op);
  Streams streams = analysis.getLoopReads(op);
  ReductionPlan plan = {mergeDimensions(getReducedLoops(op), sizes, streams)};
  if (plan.groups.empty() || getCombiners(op).empty() || !isVectorizable(op))
    return plan;

  auto getCost = [&](const Loops &group) { return estimateAccessCost(group, sizes, streams); };
  auto *best = llvm::min_element(
      plan.groups, [&](const Loops &x, const Loops &y) { return getCost(x) < getCost(y); });
  constexpr int64_t kShortestVector = 4;
  if (getGroupSize(*best, sizes) < kShortestVector)
    return plan;
  std::rotate(best, best + 1, plan.groups.end());
  plan.isVectorizable = true;

  // Its lanes must be combined in the end.
  constexpr double kCombiningCost = 4;
  double own = getCost(plan.groups.back()) +
               kCombiningCost / static_cast<double>(getGroupSize(getReducedLoops(op), sizes));
  SmallVector<int64_t> parallel =
      llvm::filter_to_vector(llvm::seq<int64_t>(op.getNumLoops()), [&](int64_t loop) {
        return !llvm::is_contained(getReducedLoops(op), loop);
      });
  plan.prefersOwnVectors = llvm::all_of(mergeDimensions(parallel, sizes, streams),
                                        [&](const Loops &group) { return own < getCost(group); });
  return plan;
}

} // namespace stepwell
