// Chooses the tiles of attention on matrix cores.

#include "compiler/Schedule/GpuMma.h"
#include "compiler/Schedule/Streams.h"

namespace stepwell {

using Role = sw::AttentionOp::Role;

/// A subgroup's queries stay in its registers.
constexpr int64_t kMostDepth = 256;
constexpr int64_t kFactorBits = 16;
/// That of a `wgmma`.
constexpr int64_t kInstructionDepth = 16;

int64_t getStagedDepth(sw::AttentionOp op) {
  return std::max(roundToPower(estimateSize(op, Role::Depth, kAssumedSize), INT64_MAX),
                  kShortStepBits / kFactorBits);
}

/// That of the operand's last dimension of a size other than 1.
static std::optional<int64_t> findInnermostLoop(sw::AttentionOp op, unsigned operand) {
  AffineMap map = op.getIndexingMapsArray()[operand];
  SmallVector<int64_t> sizes = op.getStaticLoopRanges();
  for (unsigned i : llvm::reverse(llvm::seq(map.getNumResults())))
    if (sizes[map.getDimPosition(i)] != 1)
      return map.getDimPosition(i);
  return std::nullopt;
}

bool isAlongKeys(sw::AttentionOp op, unsigned operand) {
  std::optional<int64_t> loop = findInnermostLoop(op, operand);
  return loop && op.getRoles()[*loop] == Role::Key;
}

/// Whether the keys and the values are in memory as aligned runs, along the loops that tiles have.
static bool canBeCopied(sw::AttentionOp op, const GpuChip &chip) {
  SmallVector<int64_t> sizes = op.getStaticLoopRanges();
  auto isInChunks = [&](unsigned operand, Role other) {
    Loops inner = listLoops(op, isAlongKeys(op, operand) ? Role::Key : other);
    llvm::erase_if(inner, [&](int64_t loop) { return sizes[loop] == 1; });
    return !inner.empty() && findInnermostLoop(op, operand) == inner.back() &&
           ShapedType::isStatic(sizes[inner.back()]) &&
           sizes[inner.back()] % (kChunkBits / kFactorBits) == 0 &&
           isInMemory(op->getOperand(operand));
  };
  return chip.family == Family::Cuda && isInChunks(op.kKey, Role::Depth) &&
         isInChunks(op.kValue, Role::Column);
}

std::optional<DenseKeys> findDenseKeys(sw::AttentionOp op, unsigned operand) {
  SmallVector<int64_t> sizes = op.getStaticLoopRanges();
  auto dropOnes = [&](Loops loops) {
    llvm::erase_if(loops, [&](int64_t loop) { return sizes[loop] == 1; });
    return loops;
  };
  AffineMap map = op.getIndexingMapsArray()[operand];
  Loops order = dropOnes(Loops(llvm::map_range(llvm::seq(map.getNumResults()),
                                               [&](unsigned i) { return map.getDimPosition(i); })));
  Loops keys = dropOnes(listLoops(op, Role::Key));
  Role last = operand == op.kKey ? Role::Depth : Role::Column;
  Loops length = dropOnes(listLoops(op, last));
  auto found = std::ranges::search(order, keys);
  if (found.empty() || length.empty() ||
      ArrayRef(order).take_back(length.size()) != ArrayRef(length) ||
      llvm::any_of(llvm::make_range(found.begin(), order.end()),
                   [&](int64_t loop) { return ShapedType::isDynamic(sizes[loop]); }))
    return std::nullopt;
  DenseKeys dense = {{order.begin(), found.begin()}, {found.end(), order.end() - length.size()}};
  // Past the end of a key, a tile would hold that of the next head, and not zeros.
  if (!dense.inner.empty() && last == Role::Depth &&
      estimateSize(op, last, 0) % kInstructionDepth != 0)
    return std::nullopt;
  return dense;
}

static bool canMultiply(const MatrixInstruction &row, sw::AttentionOp op) {
  return row.operands != MatrixInstruction::Operands::Opaque &&
         getBits(row.factor) == kFactorBits &&
         llvm::all_of(op->getOperands().take_front(op.kScale), [&](Value tensor) {
           return getElementTypeOrSelf(tensor) == getType(op.getContext(), row.factor);
         });
}

static int64_t countSharedBytes(sw::GpuMmaAttentionAttr schedule, sw::AttentionOp op) {
  ArrayRef<int64_t> tile = schedule.getTile();
  return schedule.getStages() * tile[1] * (getStagedDepth(op) + tile[2]) * kFactorBits / 8;
}

static sw::GpuMmaAttentionAttr scheduleWarpgroups(sw::AttentionOp op, const GpuChip &chip,
                                                  Factor factor, int64_t rows, int64_t columns) {
  // A longer step would not leave registers for a region, a mask of floats, or a long query.
  bool isPlain = op.getRegion().empty() && getStagedDepth(op) <= 128 &&
                 !(op.getMask() && isa<FloatType>(getElementTypeOrSelf(op.getMask())));
  int64_t keys = std::max<int64_t>(
      roundToPower(estimateSize(op, Role::Key, kAssumedSize), isPlain ? 128 : 64), 64);
  const MatrixInstruction *row = findWarpgroupInstruction(chip, factor, keys);
  for (int64_t stages = 4; row && stages > 1; --stages) {
    auto schedule = sw::GpuMmaAttentionAttr::get(op.getContext(), row->name, rows / row->getM(),
                                                 {rows, keys, columns}, stages, true);
    if (fits(schedule, op, chip))
      return schedule;
  }
  return {};
}

sw::GpuMmaAttentionAttr scheduleGpuMmaAttention(sw::AttentionOp op, const GpuChip &chip) {
  constexpr int64_t kFewestRows = 4;
  // Of a thread's 256, which leaves room for operands, addresses and masks.
  constexpr int64_t kMostRegisters = 168;
  SmallVector<const MatrixInstruction *> all = getMatrixInstructions(chip);
  const auto *found =
      llvm::find_if(all, [&](const MatrixInstruction *x) { return canMultiply(*x, op); });
  int64_t rows = roundToPower(estimateSize(op, Role::Row, kAssumedSize), 128);
  if (found == all.end() || rows < kFewestRows)
    return {};
  const MatrixInstruction &row = **found;
  int64_t depth = getStagedDepth(op);
  int64_t columns = std::max<int64_t>(roundToPower(estimateSize(op, Role::Column, 64), 128), 16);
  if (sw::GpuMmaAttentionAttr schedule = scheduleWarpgroups(op, chip, row.factor, rows, columns))
    return schedule;
  bool isCopied = canBeCopied(op, chip);
  int64_t copies = row.a.countThreads() * row.a.countRegisters() / (row.getM() * row.k);

  for (auto [own, keys] : {std::array<int64_t, 2>{32, 64}, {16, 64}, {16, 32}}) {
    // Even subgroups with no rows help to load.
    int64_t subgroups = std::max<int64_t>(rows / own, 4);
    int64_t held = own * (depth / 2 * copies + columns + keys) +
                   (isCopied ? 0 : keys * (depth + columns) / 2 / subgroups);
    if ((own > 16 && own * subgroups > rows) ||
        (held > kMostRegisters * chip.subgroup && keys > 32))
      continue;
    for (int64_t stages : {2, 1}) {
      auto schedule = sw::GpuMmaAttentionAttr::get(op.getContext(), row.name, subgroups,
                                                   {own * subgroups, keys, columns}, stages,
                                                   isCopied && stages > 1);
      // A core should have room for 8 subgroups, to hide the softmax of one behind others'
      // products.
      if (fits(schedule, op, chip) &&
          (stages == 1 || countSharedBytes(schedule, op) * 8 <= chip.sharedBytes * subgroups))
        return schedule;
    }
  }
  return {};
}

bool fits(sw::GpuMmaAttentionAttr schedule, Operation *mainOp, const GpuChip &chip) {
  auto op = dyn_cast<sw::AttentionOp>(mainOp);
  const MatrixInstruction *row = findMatrixInstruction(chip, schedule.getInstruction());
  ArrayRef<int64_t> tile = schedule.getTile();
  if (!op || !row || !canMultiply(*row, op) || op.isOnline() || !op.getArithmeticType().isF32() ||
      llvm::is_contained(op.getStaticLoopRanges(), 0) || getStagedDepth(op) > kMostDepth ||
      !arePowersWithin(schedule.getSubgroups(), chip.threads / row->countLanes()) ||
      tile.size() != 3 ||
      !llvm::all_of(tile, [](int64_t side) { return arePowersWithin(side, 256); }))
    return false;
  int64_t stages = schedule.getStages();
  if (row->operands == MatrixInstruction::Operands::Shared &&
      !(schedule.getAsynchronous() && findDenseKeys(op, op.kKey) && findDenseKeys(op, op.kValue) &&
        getStagedDepth(op) * kFactorBits >= kLongStepBits &&
        tile[0] == schedule.getSubgroups() * row->getM() && tile[1] == row->getN() &&
        findWarpgroupInstruction(chip, row->factor, tile[2]) &&
        holdsSums(schedule.getSubgroups(), (tile[1] + tile[2]) / 2) &&
        countSharedBytes(schedule, op) + stages * kBarrierBytes <= chip.sharedBytes))
    return false;
  return tile[0] >= schedule.getSubgroups() * row->getM() &&
         tile[1] * kFactorBits >= kShortStepBits &&
         tile[2] >= std::clamp<int64_t>(row->getN(), 16, 32) && stages >= 1 && stages <= 8 &&
         countSharedBytes(schedule, op) <= chip.sharedBytes &&
         (!schedule.getAsynchronous() || (stages > 1 && canBeCopied(op, chip)));
}

} // namespace stepwell
