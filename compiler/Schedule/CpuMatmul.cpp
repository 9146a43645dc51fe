#include "compiler/Schedule/CpuMatmul.h"

#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Target/CpuInstructions.h"

namespace stepwell {

/// What the models below take a dynamic size to be: large, and a multiple of every tile.
constexpr int64_t kTypicalSize = 3840;

/// Up to this many rows, packing the rhs costs more than the packed form saves.
constexpr int64_t kFewRowsAlongColumns = 16;
constexpr int64_t kFewRowsAlongDepth = 32;
/// Inputs that fit in any L1 together gain nothing from packing either.
constexpr int64_t kSmallInputBytes = 32 << 10;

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

sw::MatmulScheduleAttr scheduleMatmul(const Contraction &contraction, sw::TargetAttr target) {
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

bool fits(sw::MatmulScheduleAttr schedule, Operation *mainOp) {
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

bool isWorthFusing(const Contraction &, unsigned, Operation *) { return false; }

bool takesEpilogue(const Contraction &) { return false; }

} // namespace stepwell
