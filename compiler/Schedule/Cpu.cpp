#include "compiler/Schedule/Cpu.h"

#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Target/CpuInstructions.h"
#include "compiler/Target/CpuTarget.h"

namespace stepwell {

/// What the models below take a dynamic size to be: large, and a multiple of every tile.
constexpr int64_t kTypicalSize = 3840;

/// Up to this many rows, packing the rhs costs more than the packed form saves.
constexpr int64_t kFewRowsAlongColumns = 16;
constexpr int64_t kFewRowsAlongDepth = 32;
/// Inputs that fit in any L1 together gain nothing from packing either.
constexpr int64_t kSmallInputBytes = 32 << 10;

//===--- Plain --------------------------------------------------------------------------------===//

/// The iterations of parallel loops in a tile: enough to hide its overhead, and few enough for L1.
constexpr int64_t kPlainTileSize = 4096;
/// The side of a tile in which operands are contiguous along different loops.
constexpr int64_t kTransposingSide = 32;

static sw::PlainScheduleAttr schedulePlain(Operation *mainOp) {
  auto op = dyn_cast<linalg::LinalgOp>(mainOp);
  if (!op)
    return sw::PlainScheduleAttr::get(mainOp->getContext(), {}, {});

  // Loops nest by how many operands are contiguous along them; the output's counts a little more.
  SmallVector<int64_t> sizes = op.getStaticLoopRanges();
  SmallVector<int64_t> votes(op.getNumLoops());
  for (OpOperand &operand : op->getOpOperands()) {
    AffineMap map = op.getMatchingIndexingMap(&operand);
    for (int64_t loop : llvm::seq<int64_t>(sizes.size()))
      if (map.getNumResults() > 0 && sizes[loop] != 1 &&
          map.getResults().back().isFunctionOfDim(loop))
        votes[loop] += op.isDpsInit(&operand) ? 3 : 2;
  }
  SmallVector<unsigned> reductions;
  op.getReductionDims(reductions);
  auto isParallel = [&](int64_t loop) {
    return !llvm::is_contained(reductions, loop) &&
           llvm::all_of(op.getDpsInitsMutable(), [&](OpOperand &init) {
             return llvm::is_contained(op.getMatchingIndexingMap(&init).getResults(),
                                       getAffineDimExpr(loop, op.getContext()));
           });
  };
  // A reduction that an input is contiguous along reads memory in order only if it is innermost.
  for (int64_t loop : llvm::seq<int64_t>(sizes.size()))
    if (!isParallel(loop) && votes[loop] > 0 && (sizes[loop] >= 16 || sizes[loop] < 0))
      votes[loop] += 2;

  auto order = llvm::to_vector(llvm::seq<int64_t>(sizes.size()));
  llvm::sort(order,
             [&](int64_t x, int64_t y) { return std::pair(votes[x], x) < std::pair(votes[y], y); });
  // Sequential loops keep their own order: the op's body need not be commutative.
  auto sequential = llvm::filter_to_vector(llvm::seq<int64_t>(sizes.size()),
                                           [&](int64_t loop) { return !isParallel(loop); });
  for (int64_t &loop : llvm::reverse(order))
    if (!isParallel(loop))
      loop = sequential.pop_back_val();

  bool transposes =
      llvm::count_if(order, [&](int64_t loop) { return isParallel(loop) && votes[loop] > 0; }) > 1;
  SmallVector<int64_t> tiles(sizes.size());
  int64_t room = kPlainTileSize;
  for (int64_t loop : llvm::reverse(order)) {
    int64_t size = ShapedType::isDynamic(sizes[loop]) ? room : std::max<int64_t>(sizes[loop], 1);
    if (isParallel(loop)) {
      size = tiles[loop] = std::min({size, room, transposes ? kTransposingSide : room});
      // A dynamic size may be small, so the loop around it gets a tile too.
      if (ShapedType::isDynamic(sizes[loop]))
        size = std::min(size, kPlainTileSize / 8);
    }
    room = std::max<int64_t>(room / size, 1);
  }
  return sw::PlainScheduleAttr::get(op.getContext(), tiles, order);
}

static bool fits(sw::PlainScheduleAttr schedule, Operation *mainOp) {
  auto op = dyn_cast<linalg::LinalgOp>(mainOp);
  if (!op)
    return true;
  sw::PlainScheduleAttr chosen = schedulePlain(op);
  return schedule.getTiles().size() == op.getNumLoops() &&
         schedule.getOrder().size() == op.getNumLoops() &&
         std::ranges::is_permutation(schedule.getOrder(), chosen.getOrder()) &&
         llvm::all_of_zip(schedule.getTiles(), chosen.getTiles(), [](int64_t tile, int64_t safe) {
           return tile == 0 || (tile > 0 && safe > 0);
         });
}

//===--- Matmul -------------------------------------------------------------------------------===//

static int64_t estimateSize(const Contraction &contraction, ArrayRef<int64_t> group) {
  int64_t size = contraction.getStaticSize(group);
  // Capped, so that the product of two sizes cannot overflow.
  return ShapedType::isDynamic(size) ? kTypicalSize : std::min<int64_t>(size, 1 << 28);
}

/// Whether `group` can be the rows (`input` is the lhs) or the columns (the rhs) of a matmul.
static bool belongsTo(const Contraction &contraction, ArrayRef<int64_t> group, unsigned input) {
  return !contraction.isReduction(group.front()) && !contraction.indexes(group.front(), 1 - input);
}

/// Among the groups that `isCandidate` accepts, one that is contiguous in an operand of
/// `preferences` unless it is tiny, and else the largest. Empty if it accepts none.
static Loops pickGroup(const Contraction &contraction, ArrayRef<unsigned> preferences,
                       function_ref<bool(const Loops &)> isCandidate) {
  constexpr int64_t kTiny = 4;
  SmallVector<Loops> candidates = llvm::filter_to_vector(contraction.getGroups(), isCandidate);
  for (unsigned operand : preferences)
    for (const Loops &group : candidates)
      if (contraction.isContiguous(group, operand) && estimateSize(contraction, group) > kTiny)
        return group;
  const Loops *largest = llvm::max_element(candidates, [&](const Loops &x, const Loops &y) {
    return estimateSize(contraction, x) < estimateSize(contraction, y);
  });
  return candidates.empty() ? Loops() : *largest;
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

static sw::MatmulScheduleAttr scheduleMatmul(const Contraction &contraction,
                                             sw::TargetAttr target) {
  const CpuInstruction *instruction = pickInstruction(contraction, target, /*inPlace=*/false);
  if (!instruction)
    return {};
  const CpuInstruction &inPlace = *pickInstruction(contraction, target, /*inPlace=*/true);

  std::array<Loops, 2> own;
  for (unsigned input : {0, 1})
    own[input] = pickGroup(contraction, {Contraction::kOutput, input}, [&](const Loops &group) {
      return belongsTo(contraction, group, input) && contraction.indexes(group.front(), input);
    });
  auto size = [&](unsigned input) { return estimateSize(contraction, own[input]); };

  // Vectors run along the result's contiguous dimension, unless it would leave them mostly empty.
  unsigned rhs = contraction.isContiguous(own[0], Contraction::kOutput) ? 0 : 1;
  if (2 * size(rhs) <= instruction->getWidth() && size(1 - rhs) > size(rhs))
    rhs = 1 - rhs;
  const Loops &m = own[1 - rhs];
  const Loops &n = own[rhs];
  Loops k = pickGroup(contraction, {rhs, 1 - rhs},
                      [&](const Loops &group) { return contraction.isReduction(group.front()); });

  int64_t mostRowsInPlace = 0;

  RegisterTile inPlaceTile = pickTile(
      inPlace,
      ShapedType::isDynamic(contraction.getStaticSize(m)) ? kFewRowsAlongColumns : size(1 - rhs),
      size(rhs));
  if (contraction.isContiguous(n, rhs)) {
    mostRowsInPlace = kFewRowsAlongColumns;
    int64_t inputBytes = getElementBytes(contraction.getElementType(rhs)) *
                         estimateSize(contraction, k) * (size(0) + size(1));
    if (inPlace.k == 1 &&
        contraction.getElementType(rhs) == getScalarType(target.getContext(), inPlace.operand) &&
        inputBytes <= kSmallInputBytes)
      mostRowsInPlace = std::max(mostRowsInPlace, size(1 - rhs));
  } else if (contraction.isContiguous(k, rhs) &&
             estimateSize(contraction, k) >= inPlace.lanes * inPlace.k) {
    mostRowsInPlace = kFewRowsAlongDepth;
    inPlaceTile = inPlace.tiles->dotProduct;
    inPlaceTile.vectors = std::clamp<int64_t>(size(rhs), 1, inPlaceTile.vectors);
  } else if (n.empty()) {
    // Dot products that are short or strided: there is nothing to put in a vector.
    return {};
  }

  RegisterTile tile = pickTile(*instruction, size(1 - rhs), size(rhs));
  return sw::MatmulScheduleAttr::get(target.getContext(), m, n, k, rhs == 0, instruction->name,
                                     {tile.rows, tile.vectors}, mostRowsInPlace, inPlace.name,
                                     {inPlaceTile.rows, inPlaceTile.vectors});
}

static bool fits(sw::MatmulScheduleAttr schedule, Operation *mainOp) {
  std::optional<Contraction> contraction = Contraction::match(mainOp);
  const CpuInstruction *instruction = findCpuInstruction(schedule.getInstruction());
  const CpuInstruction *inPlace = findCpuInstruction(schedule.getInPlaceInstruction());
  if (!contraction || !instruction || !inPlace || !canCompute(*instruction, *contraction) ||
      !canCompute(*inPlace, *contraction) || !inPlace->canReadInPlace())
    return false;

  unsigned rhs = schedule.getSwapped() ? 0 : 1;
  for (unsigned input : {0, 1}) {
    sw::PackedAttr packing = getPacking(contraction->getOperand(input).getType());
    if (packing && packing != chooseConstantPacking(*contraction, schedule, input))
      return false;
  }
  SmallVector<Loops> groups = contraction->getGroups();
  auto isGroup = [&](ArrayRef<int64_t> loops) { return llvm::is_contained(groups, Loops(loops)); };
  ArrayRef<int64_t> m = schedule.getM();
  ArrayRef<int64_t> n = schedule.getN();
  ArrayRef<int64_t> k = schedule.getK();
  return (m.empty() || (isGroup(m) && belongsTo(*contraction, m, 1 - rhs) && m != n)) &&
         (n.empty() || (isGroup(n) && belongsTo(*contraction, n, rhs))) &&
         (k.empty() || (isGroup(k) && contraction->isReduction(k.front())));
}

sw::PackedAttr chooseConstantPacking(const Contraction &contraction,
                                     sw::MatmulScheduleAttr schedule, unsigned input) {
  bool isRhs = input == (schedule.getSwapped() ? 0 : 1);
  auto getDimensions = [&](ArrayRef<int64_t> group) {
    SmallVector<int64_t> dimensions;
    for (auto [dimension, loop] : llvm::enumerate(contraction.getLoops(input)))
      if (llvm::is_contained(group, loop))
        dimensions.push_back(dimension);
    return dimensions;
  };
  SmallVector<int64_t> wide = getDimensions(isRhs ? schedule.getN() : schedule.getM());
  SmallVector<int64_t> depth = getDimensions(schedule.getK());
  auto type = cast<ShapedType>(contraction.getOperand(input).getType());
  if (wide.empty() || depth.empty() || !type.hasStaticShape())
    return {};

  // The microkernel reads the lhs by rows, so one that is stored by rows is packed already.
  if (!isRhs)
    return contraction.isContiguous(schedule.getK(), input)
               ? sw::PackedAttr()
               : sw::PackedAttr::get(type.getContext(), type.getShape(), wide, depth, 1, 1);
  const CpuInstruction &instruction = *findCpuInstruction(schedule.getInstruction());
  return sw::PackedAttr::get(type.getContext(), type.getShape(), wide, depth,
                             schedule.getTile()[1] * instruction.getWidth(), instruction.k);
}

Attribute scheduleForCpu(sw::KernelOp kernel, sw::TargetAttr target) {
  Operation *mainOp = getMainOp(kernel);
  if (std::optional<Contraction> contraction = Contraction::match(mainOp))
    if (sw::MatmulScheduleAttr schedule = scheduleMatmul(*contraction, target))
      return schedule;
  return schedulePlain(mainOp);
}

static LogicalResult verifySchedule(sw::KernelOp kernel) {
  Operation *mainOp = kernel.isExternal() ? nullptr : getMainOp(kernel);
  auto plain = dyn_cast_if_present<sw::PlainScheduleAttr>(kernel.getScheduleAttr());
  auto matmul = dyn_cast_if_present<sw::MatmulScheduleAttr>(kernel.getScheduleAttr());
  bool isPacked = llvm::any_of(kernel.getArgumentTypes(), getPacking);
  if (mainOp && ((plain && !isPacked && fits(plain, mainOp)) || (matmul && fits(matmul, mainOp))))
    return success();
  return kernel.emitOpError("has no schedule that fits its computation");
}

LogicalResult verifyScheduledVariant(ModuleOp variant) {
  if (failed(verifyTarget(variant)) || failed(verifyDispatches(variant)))
    return failure();
  for (auto kernel : getKernelsModule(variant).getOps<sw::KernelOp>())
    if (failed(verifySchedule(kernel)))
      return failure();
  return success();
}

} // namespace stepwell
