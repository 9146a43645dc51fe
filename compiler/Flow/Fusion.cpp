// Walks a block backwards. An op joins the kernel of its users if that computes each of its
// elements about once; else its result goes to memory, and it starts a kernel of its own. For a
// softmax, with `i` for the row:
//
//   div(e[i, j], s[i])     the root
//   s[i] = sum(e[i, k])    joins: it is computed before the loop over j
//   e = exp(x - m[i])      joins: it is read twice, each time in full
//   m[i] = max(x[i, l])    joins

#include "compiler/Flow/Fusion.h"

#include "compiler/Dialect/Generic.h"
#include "compiler/Schedule/CpuLoops.h"
#include "compiler/Schedule/CpuMatmul.h"
#include "compiler/Schedule/Schedule.h"
#include "compiler/Target/Target.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace stepwell {

/// These bound a kernel's code, and so the time to compile it.
constexpr size_t kMostOps = 64;
constexpr int64_t kMostCost = 256;
constexpr size_t kMostReadings = 4;
/// An op that is this cheap is computed again wherever that spares a pass over memory.
constexpr int64_t kRepeatableCost = 2;

namespace {

/// A set of loops of one kernel: the dimensions of its root, and those that its reductions add.
using Axes = uint64_t;

/// One way in which a kernel reads a tensor.
struct Reading {
  /// For each dimension, the loops that it moves with.
  SmallVector<Axes, 4> dimensions;
  /// The loops that the reading is inside.
  Axes context = 0;
  /// Whether each element is read at most once in those of the loops that it moves with.
  bool isOnce = true;
  /// Whether the elements are the root's, one for one.
  bool isExact = true;
  /// Tells apart what `dimensions` cannot: the offsets and the orders that views add.
  llvm::hash_code path = 0;
  /// Whether its position follows from the loops that it moves with alone, so that it can be
  /// computed outside the others.
  bool isHoistable = true;
  /// Whether vectors of it may straddle its rows.
  bool isScrambled = false;
  bool isUnderReduction = false;
  /// The operand of the kernel's contraction that it feeds, or -1.
  int operand = -1;

  Axes getAxes() const {
    return std::accumulate(dimensions.begin(), dimensions.end(), Axes{0}, std::bit_or<>());
  }
  bool operator==(const Reading &) const = default;
};

struct Kernel {
  Fusion fusion;
  SmallVector<Axes, 4> rootDimensions;
  unsigned axisCount = 0;
  int64_t cost = 0;
  /// The dimensions of the root that its reductions are computed for. Their loops go outermost.
  std::optional<Axes> rows;

  std::optional<Contraction> contraction;
};

struct Use {
  Kernel *kernel;
  OpOperand *operand;
  Reading reading;
};

} // namespace

bool isComputation(Operation *op) {
  return isa<linalg::GenericOp, linalg::FillOp, tensor::InsertSliceOp, tensor::InsertOp,
             tensor::ExtractSliceOp, tensor::PadOp, sw::AttentionOp>(op);
}

/// Whether the elements of `op` can be computed as another op reads them, and the other way round.
static bool isFusible(Operation *op) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (generic)
    return isRegular(generic) && isVectorizable(generic);
  return isReshape(op) || isa<linalg::FillOp, tensor::ExtractSliceOp, tensor::PadOp>(op);
}

/// Whether `op` only moves elements or widens them, so that its result is never worth storing.
static bool isFree(Operation *op) {
  auto generic = dyn_cast<linalg::GenericOp>(op);
  if (!generic)
    return true;
  if (isReduction(op) || op->getNumResults() != 1)
    return false;
  Value source = lookThroughWidening(generic.getBody()->getTerminator()->getOperand(0)).source;
  // Widening twice is the longest chain that is worth looking through.
  return estimateCost(op) == 0 || (isa<BlockArgument>(source) && estimateCost(op) <= 2);
}

static ArrayRef<int64_t> getShape(Value tensor) {
  return cast<ShapedType>(tensor.getType()).getShape();
}

namespace {

class Planner {
public:
  explicit Planner(sw::TargetAttr target) : target(target) {}

  SmallVector<Fusion, 0> run(Block &block) {
    for (Operation &op : block)
      noteIfReduced(&op);
    for (Operation &op : llvm::reverse(block))
      place(&op);
    SmallVector<Fusion, 0> fusions;
    for (Kernel &kernel : kernels)
      fusions.push_back(finish(std::move(kernel.fusion)));
    return fusions;
  }

private:
  /// Notes the ops that only finish a reduction's result, as a mean or an inverse root does.
  void noteIfReduced(Operation *op) {
    auto generic = dyn_cast<linalg::GenericOp>(op);
    if (isReduction(op) ||
        ((generic || isReshape(op)) && llvm::any_of(op->getOpOperands(), [&](OpOperand &operand) {
           return reduced.contains(operand.get().getDefiningOp()) &&
                  (!generic || getShape(operand.get()) == getShape(op->getResult(0)));
         })))
      reduced.insert(op);
  }

  void place(Operation *op) {
    if (!isComputation(op) && !isReshape(op))
      return op->walk([&](Operation *inner) { keepOperands(inner); });

    llvm::MapVector<Kernel *, SmallVector<Use>> usesByKernel;
    for (Value result : op->getResults())
      for (const Use &use : uses.lookup(result))
        usesByKernel[use.kernel].push_back(use);
    bool isStored = llvm::any_of(op->getResults(), [&](Value x) { return stored.contains(x); }) ||
                    (usesByKernel.empty() && !isMemoryEffectFree(op));
    bool isDuplicable = isFusible(op) && isFree(op);
    bool mayJoin = isDuplicable || (isFusible(op) && !isStored && usesByKernel.size() == 1);
    for (auto &[kernel, own] : usesByKernel)
      if (!mayJoin || !tryToJoin(*kernel, op, own))
        isStored = true;

    if (isStored && isReshape(op))
      keepOperands(op);
    else if (isStored)
      startKernel(op);
  }

  void note(Kernel &kernel, OpOperand &operand, const Reading &reading) {
    uses[operand.get()].push_back({&kernel, &operand, reading});
  }

  void keepOperands(Operation *op) { stored.insert_range(op->getOperands()); }

  /// A new loop, unless it would run once.
  static Axes addAxis(Kernel &kernel, int64_t size) {
    if (size == 1)
      return 0;
    // The last is shared by all that do not fit, which only makes fusion more timid.
    return Axes{1} << std::min(kernel.axisCount++, 63U);
  }

  void startKernel(Operation *op) {
    Kernel &kernel = kernels.emplace_back(Kernel{{op}});
    auto insert = dyn_cast<tensor::InsertSliceOp>(op);
    Value walked = insert ? Value(insert.getSource()) : op->getResult(0);
    Reading reading;
    for (int64_t size : getShape(walked))
      reading.dimensions.push_back(addAxis(kernel, size));
    reading.context = reading.getAxes();
    kernel.rootDimensions = reading.dimensions;
    if (insert)
      note(kernel, insert.getSourceMutable(), reading);
    if (isFusible(op))
      return add(kernel, op, {{op->getResult(0), reading}});

    // Single insertions into one tensor share a kernel.
    while (isa<tensor::InsertOp>(op) && kernel.fusion.producers.size() < kMostOps) {
      OpOperand &destination = cast<tensor::InsertOp>(op).getDestMutable();
      auto previous = destination.get().getDefiningOp<tensor::InsertOp>();
      if (!previous || !previous->hasOneUse() || previous->getBlock() != op->getBlock())
        break;
      kernel.fusion.fused.insert(&destination);
      kernel.fusion.producers.push_back(op = previous);
    }
    for (Region &region : op->getRegions())
      region.walk([&](Operation *inner) { keepOperands(inner); });
    for (OpOperand &operand : op->getOpOperands())
      if (!(insert && &operand == &insert.getSourceMutable()) && needsData(operand) &&
          !startsAsFill(operand))
        stored.insert(operand.get());
  }

  /// Ops are placed one at a time, and this is asked of each several times.
  const std::optional<Contraction> &matchMatmul(Operation *op) {
    if (std::exchange(lastMatched, op) != op) {
      lastMatch = Contraction::match(op);
      if (lastMatch && !runsAsMatmul(*lastMatch, target))
        lastMatch.reset();
    }
    return lastMatch;
  }

  using Readings = SmallVector<std::pair<Value, Reading>>;

  bool tryToJoin(Kernel &kernel, Operation *op, ArrayRef<Use> own) {
    Readings readings;
    for (const Use &use : own)
      if (std::pair entry(use.operand->get(), use.reading); !llvm::is_contained(readings, entry))
        readings.push_back(entry);
    std::optional<Axes> rows = kernel.rows;
    int64_t cost = estimateCost(op) * std::ssize(readings);
    bool reduces = isReduction(op);
    if (reduces && kernel.contraction)
      return false;
    if (kernel.fusion.producers.size() >= kMostOps || kernel.cost + cost > kMostCost ||
        readings.size() > kMostReadings ||
        !llvm::all_of(readings, [&](auto &entry) { return fits(kernel, op, entry.second, rows); }))
      return false;
    if (reduces && !llvm::all_equal(llvm::map_range(
                       readings, [](auto &entry) { return entry.second.getAxes(); })))
      return false;
    if (matchMatmul(op) && !canBeMain(kernel, readings))
      return false;

    kernel.rows = rows;
    kernel.fusion.producers.push_back(op);
    for (const Use &use : own)
      kernel.fusion.fused.insert(use.operand);
    add(kernel, op, readings);
    return true;
  }

  /// Whether a GPU needs a loop for each element of `op`. An epilogue repeats that for all of a
  /// thread's tile, and some drivers take minutes over so many loops.
  static bool loopsOnGpu(Operation *op) {
    auto findLoop = [](Operation *inner) {
      return WalkResult(failure(isa<arith::RemFOp, math::IPowIOp, LoopLikeOpInterface>(inner)));
    };
    return isGpu(getTarget(op)) && op->walk(findLoop).wasInterrupted();
  }

  /// Whether all that the kernel holds so far can be the epilogue of a contraction that it reads
  /// so.
  static bool canBeMain(const Kernel &kernel, const Readings &readings) {
    return !kernel.rows && readings.size() == 1 && readings.front().second.isExact &&
           !readings.front().second.isScrambled && !loopsOnGpu(kernel.fusion.root) &&
           llvm::none_of(kernel.fusion.producers, loopsOnGpu);
  }

  /// Whether `op` is worth computing for `reading`. That may fix the kernel's `rows`.
  bool fits(const Kernel &kernel, Operation *op, const Reading &reading,
            std::optional<Axes> &rows) const {
    if (reading.operand == 0 || reading.operand == 1)
      return isWorthFusing(*kernel.contraction, reading.operand, op);
    if (reading.isScrambled && !readsInOrder(op))
      return false;
    if (isFree(op))
      return true;
    if (!reading.isOnce)
      return false;

    Axes axes = reading.getAxes();
    if (isReduction(op) && reading.isUnderReduction && !isRowOfRoot(kernel, axes))
      return false;
    if (axes == reading.context && !isReduction(op))
      return true;
    if (axes != reading.context && (!reading.isHoistable || !reduced.contains(op) ||
                                    kernel.contraction || !isRowOfRoot(kernel, axes)))
      return !isReduction(op) && !reduced.contains(op) && estimateCost(op) <= kRepeatableCost;
    if (rows && *rows != axes)
      return false;
    rows = axes;
    return true;
  }

  /// Whether loops over `axes` can go outside the root's others and still walk memory well.
  static bool isRowOfRoot(const Kernel &kernel, Axes axes) {
    SmallVector<Axes> moving = llvm::filter_to_vector(kernel.rootDimensions, std::identity());
    auto isRow = [&](Axes dimension) { return (dimension & axes) != 0; };
    Axes all = std::accumulate(moving.begin(), moving.end(), Axes{0}, std::bit_or<>());
    return (axes & ~all) == 0 && (std::ranges::is_partitioned(moving, isRow) ||
                                  llvm::count_if(moving, isRow) + 1 == std::ssize(moving));
  }

  static bool readsInOrder(Operation *op) {
    auto generic = dyn_cast<linalg::GenericOp>(op);
    return isReshape(op) || isa<linalg::FillOp>(op) ||
           (generic && !generic.hasIndexSemantics() &&
            llvm::all_of(generic.getIndexingMapsArray(), [](AffineMap map) {
              return map.isIdentity() || map.getNumResults() == 0;
            }));
  }

  /// Notes how the kernel reads the operands of its new op.
  void add(Kernel &kernel, Operation *op, const Readings &readings) {
    kernel.cost += estimateCost(op) * std::ssize(readings);

    // A body reads these by itself, from memory.
    for (Region &region : op->getRegions())
      region.walk([&](Operation *inner) { keepOperands(inner); });
    auto generic = dyn_cast<linalg::GenericOp>(op);
    if (!generic) {
      if (!isa<linalg::FillOp>(op))
        for (const Reading &reading : llvm::make_second_range(readings))
          note(kernel, op->getOpOperand(0), readSource(op, reading));
      return;
    }

    const std::optional<Contraction> &contraction = matchMatmul(op);
    if (contraction)
      kernel.contraction = contraction;
    for (auto [i, entry] : llvm::enumerate(readings)) {
      const Reading &reading = entry.second;
      // A reduction is computed once for a row, in however many loops that is read.
      if (!isReduction(op) || llvm::none_of(ArrayRef(readings).take_front(i), [&](auto &other) {
            return other.second.dimensions == reading.dimensions &&
                   other.second.path == reading.path;
          }))
        readOperands(kernel, generic, cast<OpResult>(entry.first), reading,
                     contraction.has_value());
    }
  }

  void readOperands(Kernel &kernel, linalg::GenericOp op, OpResult result, Reading outer,
                    bool isMain) {
    if (!isFree(op) && reduced.contains(op) && kernel.rows == outer.getAxes())
      outer.context = outer.getAxes();
    if (isReduction(op))
      kernel.rows = outer.getAxes();
    SmallVector<Axes> loops(op.getNumLoops());
    for (auto [index, axes] :
         llvm::zip_equal(op.getIndexingMapMatchingResult(result).getResults(), outer.dimensions))
      if (auto loop = dyn_cast<AffineDimExpr>(index))
        loops[loop.getPosition()] = axes;
    Reading inner = outer;
    SmallVector<int64_t> sizes = op.getStaticLoopRanges();
    for (int64_t loop : getReducedLoops(op)) {
      inner.context |= loops[loop] = addAxis(kernel, sizes[loop]);
      inner.isUnderReduction = true;
      inner.isExact = false;
    }

    for (OpOperand &operand : op->getOpOperands()) {
      if (op.isScalar(&operand) || !needsData(operand) || startsAsFill(operand))
        continue;
      Reading reading = op.isDpsInit(&operand) ? outer : inner;
      reading.dimensions.clear();
      AffineMap map = op.getMatchingIndexingMap(&operand);
      for (auto [index, size] : llvm::zip_equal(map.getResults(), op.getShape(&operand))) {
        Axes &axes = reading.dimensions.emplace_back();
        for (unsigned loop : llvm::seq(op.getNumLoops()))
          if (index.isFunctionOfDim(loop) && size != 1)
            axes |= loops[loop];
      }
      bool isPlain = isIndexedPlainly(operand);
      // A broadcast along a part of a collapsed dimension repeats elements unseen.
      for (unsigned loop : llvm::seq(op.getNumLoops()))
        if (!map.isFunctionOfDim(loop) && (loops[loop] & reading.getAxes()) != 0)
          isPlain = false;
      reading.isOnce &= isPlain;
      reading.isExact &= isPlain && reading.getAxes() == outer.getAxes();
      if (isMain)
        reading.operand = static_cast<int>(operand.getOperandNumber());
      if (!isPlain ||
          (reading.path != llvm::hash_code(0) && map != op.getIndexingMapMatchingResult(result)))
        reading.path = llvm::hash_combine(reading.path, &operand);
      note(kernel, operand, reading);
    }
  }

  static Reading readSource(Operation *view, Reading reading) {
    SmallVector<Axes, 4> outer = reading.dimensions;
    ArrayRef<int64_t> shape = getShape(view->getOperand(0));
    reading.dimensions.resize(shape.size());
    reading.path = llvm::hash_combine(reading.path, view, llvm::hash_combine_range(outer));
    if (auto expand = dyn_cast<tensor::ExpandShapeOp>(view)) {
      for (auto [axes, group] : llvm::zip(reading.dimensions, expand.getReassociationIndices())) {
        axes = 0;
        for (int64_t dimension : group)
          axes |= outer[dimension];
      }
    } else if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(view)) {
      reading.dimensions.assign(shape.size(), 0);
      for (auto [axes, group] : llvm::zip_equal(outer, collapse.getReassociationIndices())) {
        auto moving = llvm::filter_to_vector(group, [&](int64_t i) { return shape[i] != 1; });
        for (int64_t dimension : moving)
          reading.dimensions[dimension] = axes;
        bool isInnermost = &axes == &outer.back();
        reading.isScrambled |= isInnermost && moving.size() > 1 &&
                               (ShapedType::isDynamic(shape[moving.back()]) ||
                                shape[moving.back()] % kWholeVectors != 0);
      }
    } else if (auto slice = dyn_cast<tensor::ExtractSliceOp>(view)) {
      const Axes *next = outer.begin();
      for (auto [i, axes] : llvm::enumerate(reading.dimensions))
        axes = slice.getDroppedDims()[i] ? 0 : *next++;
      reading.isExact = false;
      // A stride that is not known may be zero.
      reading.isOnce &= llvm::all_of(slice.getStaticStrides(), [](int64_t stride) {
        return stride != 0 && ShapedType::isStatic(stride);
      });
    } else if (isa<tensor::PadOp>(view)) {
      reading.isExact = reading.isHoistable = false;
    }
    return reading;
  }

  /// A reshape of what is in memory costs nothing outside the kernel, and is left there.
  static Fusion finish(Fusion fusion) {
    std::ranges::reverse(fusion.producers);
    DenseSet<Operation *> outside;
    for (Operation *op : fusion.producers)
      if (isReshape(op) && (!fusion.fused.contains(&op->getOpOperand(0)) ||
                            outside.contains(op->getOperand(0).getDefiningOp())))
        outside.insert(op);
    llvm::erase_if(fusion.producers, [&](Operation *op) { return outside.contains(op); });
    for (OpOperand *operand : llvm::to_vector(fusion.fused))
      if (outside.contains(operand->get().getDefiningOp()))
        fusion.fused.erase(operand);
    return fusion;
  }

  sw::TargetAttr target;
  std::deque<Kernel> kernels;
  DenseMap<Value, SmallVector<Use, 1>> uses;
  /// The tensors that something needs in memory.
  DenseSet<Value> stored;
  DenseSet<Operation *> reduced;
  Operation *lastMatched = nullptr;
  std::optional<Contraction> lastMatch;
};

} // namespace

bool needsData(OpOperand &operand) {
  auto op = dyn_cast<DestinationStyleOpInterface>(operand.getOwner());
  if (op && op.isDpsInit(&operand))
    return readsDestination(operand);
  auto generic = dyn_cast<linalg::GenericOp>(operand.getOwner());
  return !generic || generic.payloadUsesValueFromOperand(&operand);
}

bool startsAsFill(OpOperand &operand) {
  auto op = dyn_cast<DestinationStyleOpInterface>(operand.getOwner());
  return op && op.isDpsInit(&operand) && operand.get().getDefiningOp<linalg::FillOp>();
}

SmallVector<Fusion, 0> planFusion(Block &block, sw::TargetAttr target) {
  return Planner(target).run(block);
}

} // namespace stepwell
