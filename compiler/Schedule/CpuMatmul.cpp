#include "compiler/Schedule/CpuMatmul.h"

#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Target/CpuInstructions.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace stepwell {

/// What the models below take a dynamic size to be: large, and a multiple of every tile.
constexpr int64_t kTypicalSize = 3840;

/// Up to this many rows, packing the rhs costs more than the packed form saves.
constexpr int64_t kFewRowsAlongColumns = 16;
constexpr int64_t kFewRowsAlongDepth = 32;
/// Inputs that fit in any L1 together gain nothing from packing either.
constexpr int64_t kSmallInputBytes = 32 << 10;
/// An rhs that is computed as it is read, such as quantised weights, needs registers for that.
constexpr RegisterTile kComputedTile = {4, 2};

static int64_t estimateSize(const Contraction &contraction, ArrayRef<int64_t> group) {
  int64_t size = contraction.getStaticSize(group);
  // Capped, so that the product of two sizes cannot overflow.
  return ShapedType::isDynamic(size) ? kTypicalSize : std::min<int64_t>(size, 1 << 28);
}

static bool hasWindow(const Contraction &contraction) {
  return contraction.getAccess(0).hasWindow() || contraction.getAccess(1).hasWindow();
}

/// One dimension of the matmul, from the loops that `isCandidate` accepts. It is a group that is
/// contiguous in an operand of `preferences` unless that is tiny, and else the largest. The other
/// groups go around the matmul, or else into this dimension if it would be short without them.
static Loops pickLoops(const Contraction &contraction, ArrayRef<unsigned> preferences,
                       function_ref<bool(int64_t)> isCandidate) {
  constexpr int64_t kTiny = 4;
  // Operands that cannot flatten a dimension are gathered, which a tile's edges must outweigh.
  constexpr int64_t kShort = 32;
  constexpr int64_t kLongEnough = 128;
  SmallVector<Loops> groups = llvm::filter_to_vector(
      contraction.getGroups(), [&](const Loops &group) { return isCandidate(group.front()); });
  if (groups.empty())
    return {};
  auto size = [&](ArrayRef<int64_t> loops) {
    // A dynamic size before static ones is a batch, and often 1.
    bool isBatch = loops.size() > 1 && ShapedType::isDynamic(contraction.getStaticSize(loops)) &&
                   ShapedType::isStatic(contraction.getStaticSize(loops.drop_front()));
    return estimateSize(contraction, loops.drop_front(isBatch));
  };

  Loops *best = nullptr;
  for (unsigned operand : preferences)
    for (Loops &group : groups)
      if (!best && contraction.isContiguous(group, operand) && size(group) > kTiny)
        best = &group;
  Loops *largest =
      llvm::max_element(groups, [&](const Loops &x, const Loops &y) { return size(x) < size(y); });
  if (!hasWindow(contraction) && size(best ? *best : *largest) >= kShort)
    return best ? *best : *largest;

  if (best)
    std::rotate(best, best + 1, groups.end());
  Loops loops = groups.pop_back_val();
  for (const Loops &group : llvm::reverse(groups)) {
    if (size(loops) >= kLongEnough &&
        !contraction.isFlat({group.back(), loops.front()}, Contraction::kOutput))
      break;
    loops.insert(loops.begin(), group.begin(), group.end());
  }
  return loops;
}

namespace {
struct Roles {
  Loops m;
  Loops n;
  Loops k;
  unsigned rhs;
};
} // namespace

/// For vectors of `width` columns.
static Roles assignRoles(const Contraction &contraction, int64_t width) {
  std::array<Loops, 2> own;
  for (unsigned input : {0, 1})
    own[input] = pickLoops(contraction, {Contraction::kOutput, input},
                           [&](int64_t loop) { return contraction.belongsTo(loop, input); });
  auto size = [&](unsigned input) { return estimateSize(contraction, own[input]); };

  // Vectors run along the result's contiguous dimension, unless it would leave them mostly empty.
  unsigned rhs = contraction.isContiguous(own[0], Contraction::kOutput) ? 0 : 1;
  if (2 * size(rhs) <= width && size(1 - rhs) > size(rhs))
    rhs = 1 - rhs;
  // Weights that are computed along k would have to be transposed to be the rhs. Against a few
  // whole tiles that costs more than to transpose the result.
  constexpr int64_t kMostRowsToSwap = 64;
  int64_t rows = size(1 - rhs);
  if (rows > kFewRowsAlongColumns && rows <= kMostRowsToSwap && rows % (2 * width) == 0 &&
      !hasWindow(contraction) && isWidened(contraction.getOperand(rhs)) &&
      !contraction.isContiguous(own[rhs], rhs))
    rhs = 1 - rhs;
  // An image is read once for each place in the window, so its order counts for more.
  unsigned first = contraction.getAccess(1 - rhs).hasWindow() ? 1 - rhs : rhs;
  SmallVector<unsigned> preferences = {first};
  if (!hasWindow(contraction))
    preferences.push_back(1 - first);
  Loops k = pickLoops(contraction, preferences,
                      [&](int64_t loop) { return contraction.isReduction(loop); });
  return {own[1 - rhs], own[rhs], k, rhs};
}

static bool canCompute(const CpuInstruction &instruction, const Contraction &contraction) {
  Type result = contraction.getElementType(Contraction::kOutput);
  return getScalarType(result.getContext(), instruction.accumulator) == result &&
         instruction.holds(contraction.getElementType(0), contraction.isUnsigned(0)) &&
         instruction.holds(contraction.getElementType(1), contraction.isUnsigned(1));
}

static const CpuInstruction *pickInstruction(const Contraction &contraction, sw::TargetAttr target,
                                             bool inPlace) {
  for (const CpuInstruction &instruction : getCpuInstructions())
    if (instruction.isAvailableOn(target) && canCompute(instruction, contraction) &&
        (!inPlace || instruction.canReadInPlace()))
      return &instruction;
  return nullptr;
}

/// The cycles for one step along k over an m x n result, on a core that starts two multiplications
/// and two loads a cycle. Columns past the last whole tile go one vector at a time.
static double estimateCycles(const CpuInstruction &instruction, RegisterTile tile, int64_t m,
                             int64_t n) {
  auto step = [&](int64_t rows, int64_t vectors) {
    auto multiplications = static_cast<double>(llvm::divideCeil(rows, instruction.m) * vectors);
    auto loads = static_cast<double>(rows + vectors);
    // A load is not free even when it is not the limit: the rhs comes from L2.
    return rows == 0 ? 0 : std::max(multiplications, loads) / 2 + 0.1 * vectors + 0.05 * rows;
  };
  auto column = [&](int64_t vectors) {
    int64_t wholeTiles = m / tile.rows;
    return wholeTiles * step(tile.rows, vectors) + step(m % tile.rows, vectors);
  };
  int64_t width = tile.vectors * instruction.getWidth();
  int64_t wholeTiles = n / width;
  return wholeTiles * column(tile.vectors) +
         llvm::divideCeil(n % width, instruction.getWidth()) * column(1);
}

static RegisterTile pickTile(const CpuInstruction &instruction, int64_t m, int64_t n) {
  // The table's first tile is kept unless another is clearly better.
  constexpr double kMargin = 0.97;
  RegisterTile best = instruction.tiles->outerProduct.front();
  for (RegisterTile tile : instruction.tiles->outerProduct.drop_front())
    if (estimateCycles(instruction, tile, m, n) < kMargin * estimateCycles(instruction, best, m, n))
      best = tile;
  return best;
}

sw::MatmulScheduleAttr scheduleMatmul(const Contraction &contraction, sw::TargetAttr target) {
  const CpuInstruction *instruction = pickInstruction(contraction, target, /*inPlace=*/false);
  if (!instruction)
    return {};
  const CpuInstruction &inPlace = *pickInstruction(contraction, target, /*inPlace=*/true);

  auto [m, n, k, rhs] = assignRoles(contraction, instruction->getWidth());
  int64_t rows = estimateSize(contraction, m);
  int64_t columns = estimateSize(contraction, n);
  int64_t depth = estimateSize(contraction, k);
  bool isPlain = contraction.getSource(rhs).isPlain;

  int64_t mostRowsInPlace = 0;
  RegisterTile inPlaceTile = pickTile(
      inPlace, ShapedType::isDynamic(contraction.getStaticSize(m)) ? kFewRowsAlongColumns : rows,
      columns);
  if (contraction.isContiguous(n, rhs)) {
    mostRowsInPlace = kFewRowsAlongColumns;
    Type element = contraction.getElementType(rhs);
    if (!isPlain)
      inPlaceTile = kComputedTile;
    else if (inPlace.k == 1 && element == getScalarType(target.getContext(), inPlace.operand) &&
             getElementBytes(element) * depth * (rows + columns) <= kSmallInputBytes)
      mostRowsInPlace = std::max(mostRowsInPlace, rows);
  } else if (contraction.isContiguous(k, rhs) && depth >= inPlace.lanes * inPlace.k) {
    mostRowsInPlace = isPlain ? kFewRowsAlongDepth : kFewRowsAlongColumns;
    inPlaceTile = isPlain ? inPlace.tiles->dotProduct : kComputedTile;
    inPlaceTile.vectors = std::clamp<int64_t>(columns, 1, inPlaceTile.vectors);
  } else if (n.empty()) {
    // Dot products that are short or strided: there is nothing to put in a vector.
    return {};
  }

  RegisterTile tile = pickTile(*instruction, rows, columns);
  return sw::MatmulScheduleAttr::get(target.getContext(), m, n, k, rhs == 0, instruction->name,
                                     {tile.rows, tile.vectors}, mostRowsInPlace, inPlace.name,
                                     {inPlaceTile.rows, inPlaceTile.vectors});
}

bool fits(sw::MatmulScheduleAttr schedule, Operation *mainOp) {
  std::optional<Contraction> contraction = Contraction::match(mainOp);
  const CpuInstruction *instruction = findCpuInstruction(schedule.getInstruction());
  const CpuInstruction *inPlace = findCpuInstruction(schedule.getInPlaceInstruction());
  if (!contraction || !instruction || !inPlace || !canCompute(*instruction, *contraction) ||
      !canCompute(*inPlace, *contraction) || !inPlace->canReadInPlace())
    return false;

  unsigned rhs = schedule.getSwapped() ? 0 : 1;
  llvm::SmallDenseSet<int64_t> seen;
  auto takes = [&](ArrayRef<int64_t> loops, function_ref<bool(int64_t)> isRight) {
    return llvm::all_of(loops, [&](int64_t loop) {
      return loop >= 0 && loop < contraction->getOp().getNumLoops() && isRight(loop) &&
             seen.insert(loop).second;
    });
  };
  auto isPackedRight = [&](unsigned input) {
    sw::PackedAttr packing = getPacking(contraction->getOperand(input).getType());
    return !packing || packing == chooseConstantPacking(*contraction, schedule, input);
  };
  return takes(schedule.getM(), [&](int64_t i) { return contraction->belongsTo(i, 1 - rhs); }) &&
         takes(schedule.getN(), [&](int64_t i) { return contraction->belongsTo(i, rhs); }) &&
         takes(schedule.getK(), [&](int64_t i) { return contraction->isReduction(i); }) &&
         isPackedRight(0) && isPackedRight(1);
}

sw::PackedAttr chooseConstantPacking(const Contraction &contraction,
                                     sw::MatmulScheduleAttr schedule, unsigned input) {
  const Access &access = contraction.getAccess(input);
  auto type = cast<ShapedType>(access.tensor.getType());
  if (!isa<BlockArgument>(access.tensor) || !access.tensor.hasOneUse() || !type.hasStaticShape() ||
      !contraction.getSource(input).isPlain ||
      !llvm::all_of(access.dimensions, std::mem_fn(&Access::Dimension::isWhole)))
    return {};

  bool isRhs = input == (schedule.getSwapped() ? 0 : 1);
  ArrayRef<int64_t> wideLoops = isRhs ? schedule.getN() : schedule.getM();
  auto getDimensions = [&](ArrayRef<int64_t> loops) {
    SmallVector<int64_t> dimensions;
    for (int64_t loop : loops)
      if (std::optional<Access::Move> move = access.find(loop))
        dimensions.push_back(move->dimension);
    return dimensions;
  };
  SmallVector<int64_t> wide = getDimensions(wideLoops);
  SmallVector<int64_t> depth = getDimensions(schedule.getK());
  if (wide.empty() || depth.empty() || depth.size() != schedule.getK().size())
    return {};

  // The microkernel reads the lhs by rows, so one that is stored by rows is packed already.
  if (!isRhs)
    return contraction.isContiguous(schedule.getK(), input) &&
                   contraction.isFlat(schedule.getK(), input) &&
                   contraction.isFlat(wideLoops, input)
               ? sw::PackedAttr()
               : sw::PackedAttr::get(type.getContext(), type.getShape(), wide, depth, 1, 1);
  const CpuInstruction &instruction = *findCpuInstruction(schedule.getInstruction());
  return sw::PackedAttr::get(type.getContext(), type.getShape(), wide, depth,
                             schedule.getTile()[1] * instruction.getWidth(), instruction.k);
}

/// Whether computing the body of `op` costs about as little as loading its result.
static bool isCheap(linalg::GenericOp op) {
  constexpr size_t kMostOps = 12;
  return op.getBody()->getOperations().size() <= kMostOps &&
         llvm::all_of(op.getBody()->without_terminator(), [](Operation &inner) {
           return isa<arith::ArithDialect>(inner.getDialect()) &&
                  !inner.getName().stripDialect().contains("div") &&
                  !inner.getName().stripDialect().contains("rem");
         });
}

/// Whether `op` can run as part of the epilogue of another contraction, which is cheaper still.
/// Paths may part and meet again on the way, as in x * sigmoid(x).
static bool followsContraction(linalg::GenericOp op) {
  constexpr size_t kReach = 24;
  SetVector<Operation *> epilogue;
  epilogue.insert(op);
  auto isInside = [&](Operation *user) {
    return epilogue.contains(user) || isa<tensor::DimOp>(user);
  };
  for (size_t i = 0; i < std::min(epilogue.size(), kReach); ++i) {
    auto generic = dyn_cast<linalg::GenericOp>(epilogue[i]);
    for (Value input :
         epilogue[i]->getOperands().take_front(generic ? generic.getNumDpsInputs() : 1)) {
      Operation *above = input.getDefiningOp();
      if (!above || !(isa<linalg::GenericOp>(above) || isReshape(above)) ||
          !llvm::all_of(above->getUsers(), isInside))
        continue;
      if (isa<linalg::GenericOp>(above) && Contraction::match(above))
        return true;
      epilogue.insert(above);
    }
  }
  return false;
}

bool isWorthFusing(const Contraction &contraction, unsigned input, Operation *producer) {
  // What is known before there is a target: a vector's lanes, and the columns of a cache block.
  constexpr int64_t kTypicalWidth = 8;
  constexpr int64_t kTypicalBlock = 128;
  if (Value above = lookThroughReshapes(producer->getResult(0)); above != producer->getResult(0))
    return above.getDefiningOp() && isWorthFusing(contraction, input, above.getDefiningOp());
  if (isa<tensor::ExtractSliceOp>(producer))
    return true;

  Roles roles = assignRoles(contraction, kTypicalWidth);
  const Access &access = contraction.getAccess(input);
  // An image of a few channels is copied faster in whole rows of the window, from a padded copy.
  if (access.hasWindow() && access.dimensions.back().isWhole &&
      estimateSize(contraction, access.dimensions.back().terms.front().loop) < kTypicalWidth &&
      contraction.isReduction(access.dimensions.back().terms.front().loop))
    return false;
  auto generic = dyn_cast<linalg::GenericOp>(producer);
  if (!generic)
    return isa<tensor::PadOp>(producer);
  // Weights of less than a byte multiply bytes faster than floats.
  if (input != roles.rhs && !access.hasWindow() && isCheap(generic) &&
      getStoredBits(getElementTypeOrSelf(contraction.getSource(roles.rhs).tensor)) < 8 &&
      generic.getNumDpsInputs() > 0 && getElementTypeOrSelf(generic.getOperand(0)).isInteger(8))
    return true;
  if (followsContraction(generic))
    return false;

  // The rhs is read once, and the lhs once for each block of columns.
  bool isReadOnce = !access.hasWindow() &&
                    (input == roles.rhs || estimateSize(contraction, roles.n) <= 2 * kTypicalBlock);
  bool widens = isWidened(access.tensor);
  return isCheap(generic) ? widens || isReadOnce : widens && isReadOnce;
}

} // namespace stepwell
