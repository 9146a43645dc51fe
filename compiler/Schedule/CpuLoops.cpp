#include "compiler/Schedule/CpuLoops.h"

#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Dialect/Generic.h"
#include "compiler/Schedule/Streams.h"
#include "compiler/Target/Target.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace stepwell {

using Kind = Stream::Kind;

/// The accesses in a tile: enough to hide its overhead, and few enough to share among threads.
constexpr int64_t kTileAccesses = 8192;
/// The side of a tile that is transposed where it lies, in a tensor of up to this many bytes.
constexpr int64_t kTransposingTile = 64;
constexpr int64_t kLargestTransposedInPlace = 512 << 10;
/// In a larger one, a tile is gathered in L2, so that both sides touch memory in long runs.
constexpr int64_t kGatheredRun = 256;
constexpr int64_t kGatheredBytes = 256 << 10;
constexpr int64_t kSquareSide = 8;
constexpr int64_t kMostRows = 16;
/// A reduction of this many elements is worth several threads, if it has few results to share out.
constexpr int64_t kLongReduction = 32 << 10;
constexpr int64_t kFewResults = 32;
/// More rows than this, each read a vector at a time, are too many for the hardware to follow.
constexpr int64_t kManyRows = 64;

SmallVector<Operation *> getNumberedOps(sw::KernelOp kernel) {
  SmallVector<Operation *> ops;
  for (Operation &op : kernel.front())
    if (llvm::any_of(op.getResultTypes(), llvm::IsaPred<TensorType>) &&
        !isa<bufferization::ToTensorOp, tensor::EmptyOp>(op))
      ops.push_back(&op);
  return ops;
}

static bool isVectorizable(sw::KernelOp kernel) {
  return llvm::all_of(kernel.getOps<linalg::GenericOp>(),
                      [](linalg::GenericOp op) { return isVectorizable(op); });
}

static bool canStage(linalg::GenericOp op) {
  StreamAnalysis analysis;
  return isReduction(op) && !getCombiners(op).empty() &&
         !planReduction(op, analysis).groups.empty() &&
         llvm::all_of(op.getResultTypes(),
                      [](Type type) { return getStoredBits(getElementTypeOrSelf(type)) >= 8; });
}

namespace {

class LoopScheduler {
public:
  LoopScheduler(sw::KernelOp kernel, sw::TargetAttr target)
      : kernel(kernel), ops(getNumberedOps(kernel)) {
    SmallVector<StringRef> features = getFeatures(target);
    registerBits = llvm::is_contained(features, "avx512f") ? 512
                   : llvm::is_contained(features, "avx")   ? 256
                                                           : 128;
  }

  sw::LoopScheduleAttr run() {
    SmallVector<sw::LoopNestAttr> nests;
    if (runsAsWritten(ops.back()))
      return sw::LoopScheduleAttr::get(kernel.getContext(), 1, nests);
    for (auto op : kernel.getOps<linalg::GenericOp>()) {
      if (isWorthStaging(op)) {
        nests.push_back(scheduleNest(op, /*isStage=*/true));
        staged.push_back(op);
      }
    }
    nests.push_back(scheduleNest(ops.back(), /*isStage=*/false));
    return sw::LoopScheduleAttr::get(kernel.getContext(), chooseLanes(), nests);
  }

private:
  bool isWorthStaging(linalg::GenericOp op) {
    if (!canStage(op) || !llvm::all_of(op.getIndexingMapsArray(), [](AffineMap map) {
          return map.isProjectedPermutation(/*allowZeroInResults=*/true);
        }))
      return false;
    SmallVector<int64_t> loopSizes = op.getStaticLoopRanges();
    bool isLengthDynamic = llvm::any_of(
        getReducedLoops(op), [&](int64_t loop) { return ShapedType::isDynamic(loopSizes[loop]); });
    int64_t length = getGroupSize(getReducedLoops(op), estimateLoopSizes(op));
    StreamAnalysis analysis;
    ReductionPlan plan = planReduction(op, analysis);
    if (!plan.prefersOwnVectors)
      return length > kManyRows;
    if (length < kLongReduction && !isLengthDynamic)
      return false;
    auto results = cast<ShapedType>(op.getType(0));
    if (results.hasStaticShape())
      return results.getNumElements() < kFewResults;
    // Where its row is read again, that should be while it is in the cache.
    auto walked = cast<ShapedType>(getWalkedTensor(ops.back()).getType());
    return countElements(walked) <= countElements(results);
  }

  static int64_t countElements(ShapedType type) {
    return getGroupSize(llvm::to_vector(llvm::seq(type.getRank())), estimateSizes(type.getShape()));
  }

  /// As many registers as the body leaves room for, of its widest type.
  int64_t chooseLanes() {
    if (!isVectorizable(kernel))
      return 1;
    int64_t bits = 8;
    int64_t cost = 0;
    bool gathers = false;
    bool divides = false;
    for (Operation *op : ops) {
      cost += estimateCost(op);
      divides |= isa<tensor::CollapseShapeOp>(op);
      if (auto generic = dyn_cast<linalg::GenericOp>(op))
        for (AffineMap map : generic.getIndexingMapsArray())
          for (AffineExpr index : map.getResults())
            index.walk([&](AffineExpr part) {
              divides |= isa<AffineBinaryOpExpr>(part) && part.getKind() != AffineExprKind::Add &&
                         part.getKind() != AffineExprKind::Mul;
            });
      op->walk([&](Operation *inner) {
        gathers |= isa<tensor::ExtractOp>(inner);
        for (Type type : inner->getResultTypes())
          if (Type element = getElementTypeOrSelf(type); element.isIntOrFloat())
            // Arithmetic on narrow floats is done in f32.
            bits = std::max<int64_t>(
                {bits, element.getIntOrFloatBitWidth(), isa<FloatType>(element) && cost ? 32 : 0});
      });
    }
    // Several registers at once hide each instruction's latency.
    constexpr int64_t kShortBody = 64;
    constexpr int64_t kLongBody = 128;
    int64_t registers = gathers || cost > kLongBody ? 1 : cost > kShortBody ? 2 : 4;
    return std::clamp<int64_t>(llvm::bit_floor<uint64_t>(registers * registerBits / bits), 4,
                               divides ? kWholeVectors : kMostLanes);
  }

  /// Whether a reduction that runs inside the nest of `op` wants the lanes for itself.
  bool yieldsLanes(Operation *op, bool isStage) {
    StreamAnalysis analysis(staged);
    return llvm::any_of(kernel.getOps<linalg::GenericOp>(), [&](linalg::GenericOp other) {
      return (!isStage || other == op) && isReduction(other) &&
             !llvm::is_contained(staged, other) && planReduction(other, analysis).prefersOwnVectors;
    });
  }

  sw::LoopNestAttr scheduleNest(Operation *op, bool isStage) {
    SmallVector<int64_t> sizes =
        estimateSizes(cast<ShapedType>(getWalkedTensor(op).getType()).getShape());
    Streams streams = StreamAnalysis(staged).getAccesses(op);
    SmallVector<Loops> groups =
        mergeDimensions(llvm::to_vector(llvm::seq(std::ssize(sizes))), sizes, streams);
    auto moves = [&](Kind kind, const Loops &group) {
      return llvm::any_of(streams, [&](const Stream &stream) {
        return stream.kind == kind && stream.strides[group.back()] != 0;
      });
    };
    bool reduces =
        llvm::any_of(streams, [](auto &stream) { return stream.kind == Kind::Reduction; });
    auto isRow = [&](const Loops &group) { return !reduces || moves(Kind::Reduction, group); };

    // The innermost of equals, which is the one that the results are contiguous along.
    bool yields = yieldsLanes(op, isStage);
    Loops along;
    for (const Loops &group : groups)
      if (!(yields && isRow(group)) &&
          (along.empty() ||
           estimateAccessCost(group, sizes, streams) <= estimateAccessCost(along, sizes, streams)))
        along = group;
    int64_t lanes = along.empty() ? 1 : chooseLanes();

    Loops across;
    int64_t rows = 1;
    bool transposes = false;
    if (lanes > 1) {
      for (const Stream &stream : streams) {
        int64_t stride = stream.strides[along.back()];
        // LLVM spells these out lane by lane.
        bool isMasked = moves(Kind::Padding, along) && stream.bits < 32;
        // A store cannot take the gaps along.
        bool isScattered = &stream == &streams.back() && stride > 1;
        if (stream.kind != Kind::Memory || (isDense(stride) && !isMasked && !isScattered))
          continue;
        lanes = std::min(lanes, 2 * kSquareSide);
        for (const Loops &group : groups)
          if (!reduces && group != along && stream.strides[group.back()] == 1 &&
              getGroupSize(group, sizes) >= kSquareSide && stream.bits >= 8)
            std::tie(across, rows, transposes) = std::tuple(group, kSquareSide, true);
      }
      if (moves(Kind::Number, along) && !reduces)
        lanes = std::min(lanes, 2 * kSquareSide);
      if (reduces && !isStage && llvm::all_of(groups, isRow))
        chooseWindowRows(groups, along, sizes, across, rows, lanes);
    }

    int64_t bits = std::max<int64_t>(streams.back().bits, 8);
    bool gathers = transposes &&
                   getGroupSize(llvm::to_vector(llvm::seq(std::ssize(sizes))), sizes) * bits / 8 >
                       kLargestTransposedInPlace;
    int64_t tileAcross = kTransposingTile;
    int64_t tileAlong = kTransposingTile;
    if (gathers) {
      lanes = kSquareSide;
      tileAcross = std::min<int64_t>(llvm::PowerOf2Ceil(getGroupSize(across, sizes)), kGatheredRun);
      tileAlong = std::min<int64_t>(
          llvm::bit_floor<uint64_t>(kGatheredBytes * 8 / bits / tileAcross), 4 * kGatheredRun);
    }

    // A reduction is computed once for all that is inside its loops.
    SmallVector<Loops> order;
    for (bool wantsRows : {true, false}) {
      for (const Loops &group : groups)
        if (isRow(group) == wantsRows && group != along && !(transposes && group == across))
          order.push_back(group);
      if (transposes && wantsRows)
        order.push_back(across);
      if (!along.empty() && isRow(along) == wantsRows)
        order.push_back(along);
    }

    if (gathers)
      std::swap(order.back(), order.end()[-2]);

    double accesses = 1;
    for (const Stream &stream : streams)
      if (stream.kind == Kind::Memory && !isStage)
        accesses = std::max(accesses, stream.weight);
    auto room = static_cast<int64_t>(std::max(kTileAccesses / accesses, 1.0));
    // Each of these results is a long reduction, and a tile by itself.
    if (isStage && lanes == 1)
      room = 1;
    if (!llvm::all_of(groups, isRow))
      room = kTileAccesses;
    SmallVector<int64_t> leaders;
    SmallVector<int64_t> tiles;
    for (const Loops &group : llvm::reverse(order)) {
      int64_t size = std::max<int64_t>(getGroupSize(group, sizes), 1);
      int64_t unit = group == along ? lanes : group == across ? rows : 1;
      bool isSquare = transposes && (group == along || group == across);
      int64_t tile = !isSquare        ? std::max<int64_t>(gathers ? 1 : room / unit, 1) * unit
                     : group == along ? tileAlong
                                      : tileAcross;
      // A dynamic size may be small, so the loop around it gets a tile too.
      int64_t taken = size % kAssumedSize == 0 ? kTileAccesses / 16 : size;
      leaders.insert(leaders.begin(), group.back());
      tiles.insert(tiles.begin(), isRow(group) ? tile : 0);
      room = std::max<int64_t>(room / (isRow(group) ? std::min(tile, taken) : taken), 1);
    }
    return sw::LoopNestAttr::get(kernel.getContext(), llvm::find(ops, op) - ops.begin(), leaders,
                                 tiles, along.empty() ? -1 : along.back(), lanes,
                                 across.empty() ? -1 : across.back(), rows);
  }

  /// Where windows overlap, as in a depthwise convolution, neighbouring rows share their loads.
  void chooseWindowRows(ArrayRef<Loops> groups, const Loops &along, ArrayRef<int64_t> sizes,
                        Loops &across, int64_t &rows, int64_t &lanes) {
    bool slides = llvm::any_of(kernel.getOps<linalg::GenericOp>(), [](linalg::GenericOp op) {
      return isReduction(op) && llvm::any_of(op.getIndexingMapsArray(), [](AffineMap map) {
               return !map.isProjectedPermutation(/*allowZeroInResults=*/true);
             });
    });
    const Loops *next = llvm::find(groups, along);
    if (!slides || next == groups.begin())
      return;
    // Rows that are a large power of 2 apart evict each other. Take one, and long runs of it.
    constexpr int64_t kCollidingStride = 256;
    if (getGroupSize(along, sizes) % kCollidingStride == 0) {
      lanes = std::min(2 * lanes, kMostLanes);
      return;
    }
    across = next[-1];
    // One register wide, so that a window's elements stay in registers from row to row.
    lanes = std::min(lanes, registerBits / 32);
    constexpr int64_t kMostWindowRows = 8;
    int64_t size = std::max<int64_t>(getGroupSize(across, sizes), 1);
    rows = llvm::divideCeilSigned(size, llvm::divideCeilSigned(size, kMostWindowRows));
  }

  sw::KernelOp kernel;
  SmallVector<Operation *> ops;
  SmallVector<Operation *> staged;
  int64_t registerBits;
};

} // namespace

sw::LoopScheduleAttr scheduleLoops(sw::KernelOp kernel, sw::TargetAttr target) {
  return LoopScheduler(kernel, target).run();
}

static bool isLaneCount(int64_t lanes, sw::KernelOp kernel) {
  return lanes == 1 ||
         (lanes > 1 && lanes <= kMostLanes && llvm::isPowerOf2_64(lanes) && isVectorizable(kernel));
}

static bool fits(sw::LoopNestAttr nest, Operation *op, sw::KernelOp kernel) {
  auto type = cast<ShapedType>(getWalkedTensor(op).getType());
  ArrayRef<int64_t> order = nest.getOrder();
  if (order.size() != nest.getTiles().size() || !isLaneCount(nest.getLanes(), kernel) ||
      nest.getRows() < 1 || nest.getRows() > kMostRows ||
      (nest.getAlong() >= 0 && nest.getAlong() == nest.getAcross()))
    return false;
  for (auto [dimension, tile] : llvm::zip_equal(order, nest.getTiles())) {
    int64_t unit = dimension == nest.getAlong()    ? nest.getLanes()
                   : dimension == nest.getAcross() ? nest.getRows()
                                                   : 1;
    if (dimension < 0 || dimension >= type.getRank() || llvm::count(order, dimension) > 1 ||
        tile < 0 || tile > INT32_MAX || tile % unit != 0)
      return false;
  }
  // These have no next dimension to be walked with.
  return llvm::all_of(type.getShape().drop_front(order.empty() ? 0 : *llvm::max_element(order) + 1),
                      [](int64_t size) { return size == 1; });
}

bool fits(sw::LoopScheduleAttr schedule, sw::KernelOp kernel) {
  SmallVector<Operation *> ops = getNumberedOps(kernel);
  ArrayRef<sw::LoopNestAttr> nests = schedule.getNests();
  if (!isLaneCount(schedule.getReductionLanes(), kernel) ||
      runsAsWritten(ops.back()) != nests.empty())
    return false;
  int64_t previous = -1;
  for (sw::LoopNestAttr nest : nests.drop_back(nests.empty() ? 0 : 1)) {
    if (nest.getOp() <= std::exchange(previous, nest.getOp()) || nest.getOp() >= std::ssize(ops))
      return false;
    auto op = dyn_cast<linalg::GenericOp>(ops[nest.getOp()]);
    if (!op || !canStage(op) || !fits(nest, op, kernel))
      return false;
  }
  return nests.empty() ||
         (nests.back().getOp() + 1 == std::ssize(ops) && fits(nests.back(), ops.back(), kernel));
}

bool isOnlyLookedUp(Value tensor) {
  return !tensor.use_empty() && llvm::all_of(tensor.getUsers(), llvm::IsaPred<tensor::ExtractOp>);
}

} // namespace stepwell
