// Chooses a contraction's matrix instruction, its tiles and its pipeline.

#include "compiler/Schedule/GpuMma.h"

#include "compiler/Schedule/Streams.h"

namespace stepwell {

using Operands = MatrixInstruction::Operands;

/// Whether every value of an input is one of `factor`. Only tf32 may round.
static bool holds(Factor factor, Type input, bool isUnsigned) {
  Type type = getType(input.getContext(), factor);
  auto format = dyn_cast<FloatType>(type);
  if (auto integer = dyn_cast<IntegerType>(input))
    return format ? factor >= Factor::F16 &&
                        integer.getWidth() <=
                            (factor == Factor::TF32 ? 11 : format.getFPMantissaWidth())
                  : integer.getWidth() + (isUnsigned ? 1 : 0) <= 8;
  auto own = dyn_cast<FloatType>(input);
  return input == type ||
         (format && own && own.getWidth() < format.getWidth() &&
          APFloat::isRepresentableBy(own.getFloatSemantics(), format.getFloatSemantics()));
}

static bool canMultiply(const MatrixInstruction &row, const Contraction &contraction,
                        const GpuChip &chip) {
  Type sum = contraction.getElementType(Contraction::kOutput);
  bool canAdd = row.factor == Factor::I8
                    ? isa<IntegerType>(sum) && sum.getIntOrFloatBitWidth() <= 32
                    : sum.isF32() || sum.isF16() || sum.isBF16();
  return canAdd && (row.factor != Factor::TF32 || chip.allowsTf32) &&
         llvm::all_of(llvm::seq(2U), [&](unsigned input) {
           return holds(row.factor, contraction.getElementType(input),
                        contraction.isUnsigned(input));
         });
}

namespace {

/// What the loads of one side's tiles depend on.
struct Input {
  Input(const Contraction &contraction, sw::GpuMmaAttr schedule, size_t side)
      : Input(contraction, (side == 0) == schedule.getSwapped() ? 1 : 0,
              side == 0 ? schedule.getM() : schedule.getN(), schedule.getK()) {}
  Input(const Contraction &contraction, unsigned number, ArrayRef<int64_t> wide,
        ArrayRef<int64_t> k)
      : contraction(contraction), number(number), source(contraction.getSource(number)), wide(wide),
        k(k), isAlongK(contraction.isContiguous(k, number)) {}

  /// Whether its elements lie in aligned runs that fill a chunk as `factor`.
  bool isInChunks(Factor factor) const {
    ArrayRef<int64_t> inner = isAlongK ? k : wide;
    if (!contraction.isContiguous(inner, number))
      return false;
    auto isMultiple = [&](int64_t x) {
      return ShapedType::isStatic(x) && x % (kChunkBits / getBits(factor)) == 0;
    };
    int64_t last = source.find(inner.back())->dimension;
    const Access::Dimension &dimension = source.dimensions[last];
    tensor::ExtractSliceOp slice = source.slice;
    return isMultiple(contraction.getStaticSize(inner.back())) && isMultiple(dimension.size) &&
           isMultiple(dimension.start) && (!slice || isMultiple(slice.getStaticOffsets()[last])) &&
           llvm::all_of(dimension.terms, [&](Access::Term term) {
             return term.loop == inner.back() || isMultiple(term.step);
           });
  }

  /// NVIDIA's instructions can transpose only 16-bit values.
  bool isUsableAsItIs(Factor factor) const {
    Type type = contraction.getElementType(number);
    return source.isPlain && type == getType(type.getContext(), factor) &&
           (isAlongK || getBits(factor) == 16);
  }

  bool canBeCopied(Factor factor) const { return isUsableAsItIs(factor) && isInChunks(factor); }

  std::optional<DenseOperand> findDense(Factor factor) const {
    if (!canBeCopied(factor) || source.slice || ShapedType::isDynamic(contraction.getStaticSize(k)))
      return std::nullopt;
    Loops order;
    for (const Access::Dimension &dimension : source.dimensions) {
      if (dimension.size != 1 && !dimension.isWhole)
        return std::nullopt;
      if (dimension.size != 1)
        order.push_back(dimension.terms.front().loop);
    }
    for (ArrayRef<int64_t> last : {isAlongK ? k : wide, isAlongK ? wide : k}) {
      if (ArrayRef(order).take_back(last.size()) != last)
        return std::nullopt;
      order.pop_back_n(last.size());
    }
    return DenseOperand{order, isAlongK};
  }

  const Contraction &contraction;
  unsigned number;
  const Source &source;
  ArrayRef<int64_t> wide;
  ArrayRef<int64_t> k;
  bool isAlongK;
};

class MmaScheduler {
public:
  MmaScheduler(const Contraction &contraction, const MatmulShape &shape, const GpuChip &chip,
               const MatrixInstruction &row)
      : contraction(contraction), shape(shape), chip(chip), row(&row), factor(row.factor),
        inputs{Input(contraction, shape.swapped ? 1 : 0, shape.m, shape.k),
               Input(contraction, shape.swapped ? 0 : 1, shape.n, shape.k)},
        isInChunks(holdsForBoth(&Input::isInChunks)),
        isCopied(chip.family == Family::Cuda && holdsForBoth(&Input::canBeCopied)) {}

  sw::GpuMmaAttr run() {
    if (sw::GpuMmaAttr schedule = MmaScheduler(*this).scheduleWarpgroups())
      return schedule;
    // Without copies that need no registers, it takes more subgroups on a core to hide the loads.
    int64_t mostSums = isCopied ? 128 : 64;
    int64_t subgroupsOnCore = isCopied ? 8 : 16;
    chooseTile({16, 16}, {256, 256},
               mostSums * std::min({8 * chip.subgroup, chip.threads, int64_t{256}}));
    int64_t area = tile[0] * tile[1];
    int64_t count = std::max(area / (mostSums * chip.subgroup), std::min<int64_t>(area / 256, 4));
    while (subgroups[0] * subgroups[1] < count)
      subgroups[tile[1] / subgroups[1] > tile[0] / subgroups[0] ? 1 : 0] *= 2;
    int64_t sharers =
        std::min(subgroupsOnCore / count, llvm::divideCeilSigned(countTiles(tile), chip.cores));

    using Pipeline = std::pair<int64_t, int64_t>;
    SmallVector<Pipeline> pipelines = {{kShortStepBits, 2}, {kShortStepBits, 1}};
    if (isCopied)
      pipelines.insert(
          pipelines.begin(),
          {{kLongStepBits, 4}, {kLongStepBits, 3}, {kShortStepBits, 4}, {kShortStepBits, 3}});
    else if (isInChunks && (tile[0] + tile[1]) * kLongStepBits <= 32 * 32 * count * chip.subgroup)
      pipelines.insert(pipelines.begin(), {kLongStepBits, 2});
    for (auto [bits, stages] : pipelines)
      if (bits == kShortStepBits || shape.length * getBits(factor) > kShortStepBits)
        if (stages == 1 || (tile[0] + tile[1]) * bits / 8 * stages * sharers <= chip.sharedBytes)
          if (sw::GpuMmaAttr schedule = make(bits, stages))
            return schedule;
    return {};
  }

  sw::GpuMmaAttr follow(const MmaRequest &request) {
    tile = request.tile;
    subgroups = request.subgroups;
    if (shape.swapped) {
      std::swap(tile[0], tile[1]);
      std::swap(subgroups[0], subgroups[1]);
    }
    if (!arePowersWithin(tile, INT32_MAX) || !arePowersWithin(request.depth, INT16_MAX))
      return {};
    int64_t bits = request.depth * getBits(factor);
    sw::GpuMmaAttr schedule = make(bits, 2);
    return schedule ? schedule : make(bits, 1);
  }

private:
  bool holdsForBoth(auto test) const {
    return llvm::all_of(
        inputs, [&](const Input &input) { return static_cast<bool>((input.*test)(factor)); });
  }

  int64_t countTiles(std::array<int64_t, 2> sides) const {
    int64_t count = shape.batches;
    for (int i : {0, 1})
      count =
          std::min<int64_t>(count * llvm::divideCeilSigned(shape.extents[i], sides[i]), INT32_MAX);
    return count;
  }

  /// The one whose busiest core is done first, counting its products and its loads.
  void chooseTile(std::array<int64_t, 2> least, std::array<int64_t, 2> most, int64_t mostArea) {
    constexpr int64_t kLoadCost = 64;
    // A smaller tile would load its operands too often.
    constexpr int64_t kSmallSide = 64;
    for (int i : {0, 1}) {
      most[i] = std::max(least[i], roundToPower(shape.extents[i], most[i]));
      least[i] = std::max(least[i], std::min(most[i], kSmallSide));
    }
    int64_t best = INT64_MAX;
    for (int64_t m = least[0]; m <= most[0]; m *= 2) {
      for (int64_t n = least[1]; n <= most[1] && m * n <= mostArea; n *= 2) {
        int64_t cost =
            llvm::divideCeilSigned(countTiles({m, n}), chip.cores) * (m * n + kLoadCost * (m + n));
        if (cost < best) {
          best = cost;
          tile = {m, n};
        }
      }
    }
  }

  sw::GpuMmaAttr scheduleWarpgroups() {
    if (!holdsForBoth(&Input::findDense))
      return {};
    chooseTile({64, 64}, {128, 256}, INT64_MAX);
    const MatrixInstruction *wide = findWarpgroupInstruction(chip, factor, tile[1]);
    if (!wide)
      return {};
    row = wide;
    subgroups = {tile[0] / row->getM(), 1};
    for (int64_t stages = 6; stages > 1; --stages)
      if (sw::GpuMmaAttr schedule = make(kLongStepBits, stages))
        return schedule;
    return {};
  }

  /// Null unless it fits.
  sw::GpuMmaAttr make(int64_t bits, int64_t stages) const {
    // A shorter part of k would not repay the second launch.
    constexpr int64_t kShortestSplit = 512;
    constexpr int64_t kBand = 8;
    int64_t depth = bits / getBits(factor);
    int64_t splits = 1;
    if (ShapedType::isStatic(contraction.getStaticSize(shape.k)))
      splits = std::clamp<int64_t>(
          std::min(chip.cores / countTiles(tile), shape.length / kShortestSplit), 1, 32);
    if (row->operands != Operands::Shared)
      stages = std::min(stages, llvm::divideCeilSigned(shape.length, depth));
    auto schedule = sw::GpuMmaAttr::get(
        contraction.getOp().getContext(), shape.m, shape.n, shape.k, shape.swapped, row->name,
        subgroups, tile, depth, stages, isCopied && stages > 1,
        std::min(kBand, llvm::divideCeilSigned(shape.extents[0], tile[0])), splits);
    return fits(schedule, contraction.getOp(), chip) ? schedule : nullptr;
  }

  const Contraction &contraction;
  const MatmulShape &shape;
  const GpuChip &chip;
  const MatrixInstruction *row;
  Factor factor;
  std::array<Input, 2> inputs;
  bool isInChunks;
  bool isCopied;
  std::array<int64_t, 2> tile = {};
  std::array<int64_t, 2> subgroups = {1, 1};
};

} // namespace

std::optional<DenseOperand> findDenseOperand(const Contraction &contraction,
                                             sw::GpuMmaAttr schedule, size_t side, Factor factor) {
  return Input(contraction, schedule, side).findDense(factor);
}

sw::GpuMmaAttr scheduleGpuMma(const Contraction &contraction, const GpuChip &chip) {
  constexpr int64_t kShortest = 8;
  const MatrixInstruction *narrowest = nullptr;
  for (const MatrixInstruction *row : getMatrixInstructions(chip))
    if (canMultiply(*row, contraction, chip) && (!narrowest || row->factor < narrowest->factor))
      narrowest = row;
  std::optional<MatmulShape> shape = findMatmulShape(contraction);
  if (!narrowest || !shape || shape->length < kShortest)
    return {};
  return MmaScheduler(contraction, *shape, chip, *narrowest).run();
}

const MatrixInstruction *findRequested(const MmaRequest &request, const Contraction &contraction,
                                       const GpuChip &chip) {
  // IREE's names start with MFMA, WMMA or NV_MMA.
  std::string kind =
      "_" + request.instruction.drop_front(request.instruction.starts_with("NV_") ? 3 : 0)
                .take_front(4)
                .lower();
  for (const MatrixInstruction *row : getMatrixInstructions(chip))
    if (StringRef(row->name).contains(kind) &&
        request.shape == std::array{row->getM(), row->getN(), row->k} &&
        canMultiply(*row, contraction, chip))
      return row;
  return nullptr;
}

sw::GpuMmaAttr scheduleAsRequested(const MmaRequest &request, const Contraction &contraction,
                                   const GpuChip &chip) {
  const MatrixInstruction *row = findRequested(request, contraction, chip);
  std::optional<MatmulShape> shape = findMatmulShape(contraction);
  return row && shape ? MmaScheduler(contraction, *shape, chip, *row).follow(request) : nullptr;
}

/// An upper bound.
static int64_t countSharedBytes(sw::GpuMmaAttr schedule, const MatrixInstruction &row) {
  int64_t stage = row.operands == Operands::Shared ? kBarrierBytes : 0;
  bool isOpaque = row.operands == Operands::Opaque;
  for (int64_t wide : schedule.getTile()) {
    int64_t padding = isOpaque ? std::max(wide, schedule.getDepth()) * kChunkBits : 0;
    stage += (wide * schedule.getDepth() * getBits(row.factor) + padding) / 8;
  }
  int64_t squares = isOpaque ? 2 * llvm::product_of(schedule.getSubgroups()) : 0;
  return schedule.getStages() * stage + squares * 4 * row.getM() * row.getN();
}

bool fits(sw::GpuMmaAttr schedule, Operation *mainOp, const GpuChip &chip) {
  std::optional<Contraction> contraction = Contraction::match(mainOp);
  const MatrixInstruction *row = findMatrixInstruction(chip, schedule.getInstruction());
  ArrayRef<int64_t> subgroups = schedule.getSubgroups();
  ArrayRef<int64_t> tile = schedule.getTile();
  auto isWithin = [](int64_t x, int64_t most) { return x >= 1 && x <= most; };
  if (!contraction || !row || !canMultiply(*row, *contraction, chip) ||
      !coversLoops(*contraction, schedule.getM(), schedule.getN(), schedule.getK(),
                   schedule.getSwapped()) ||
      subgroups.size() != 2 || !arePowersWithin(subgroups, chip.threads / row->countLanes()) ||
      tile.size() != 2 ||
      !arePowersWithin(tile, subgroups[0] * subgroups[1] * row->countLanes() * kMostThreadTile) ||
      tile[0] < subgroups[0] * std::max<int64_t>(row->getM(), 16) ||
      tile[1] < subgroups[1] * std::max<int64_t>(row->getN(), 16) ||
      !arePowersWithin(schedule.getDepth(), 512) || !isWithin(schedule.getStages(), 8) ||
      !isWithin(schedule.getBand(), 64) || !isWithin(schedule.getSplits(), 64))
    return false;

  int64_t bits = schedule.getDepth() * getBits(row->factor);
  int64_t length = contraction->getStaticSize(schedule.getK());
  if (bits < kShortStepBits || countSharedBytes(schedule, *row) > chip.sharedBytes ||
      (schedule.getSplits() > 1 && length < schedule.getSplits() * schedule.getDepth()))
    return false;

  std::array inputs = {Input(*contraction, schedule, 0), Input(*contraction, schedule, 1)};
  if (!schedule.getAsynchronous())
    return row->operands != Operands::Shared;
  if (chip.family != Family::Cuda || schedule.getStages() < 2)
    return false;
  if (row->operands != Operands::Shared)
    return llvm::all_of(inputs, [&](const Input &x) { return x.canBeCopied(row->factor); });
  return bits == kLongStepBits && tile[0] <= 256 && tile[0] == subgroups[0] * row->getM() &&
         tile[1] == row->getN() &&
         // One more copies the tiles.
         holdsSums(subgroups[0] * subgroups[1] + 1, tile[1] / 2) &&
         llvm::all_of(inputs, [&](const Input &x) { return x.findDense(row->factor).has_value(); });
}

} // namespace stepwell
