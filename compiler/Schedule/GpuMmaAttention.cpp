// Chooses the tiles of attention on matrix cores.

#include "compiler/Schedule/GpuMma.h"
#include "compiler/Schedule/Streams.h"

namespace stepwell {

using Role = sw::AttentionOp::Role;

/// A subgroup's queries stay in its registers.
constexpr int64_t kMostDepth = 256;
constexpr int64_t kFactorBits = 16;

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

static bool canMultiply(const MatrixInstruction &row, sw::AttentionOp op) {
  return row.operands == MatrixInstruction::Operands::Registers &&
         getBits(row.factor) == kFactorBits &&
         llvm::all_of(op->getOperands().take_front(op.kScale), [&](Value tensor) {
           return getElementTypeOrSelf(tensor) == getType(op.getContext(), row.factor);
         });
}

static int64_t countSharedBytes(sw::GpuMmaAttentionAttr schedule, sw::AttentionOp op) {
  ArrayRef<int64_t> tile = schedule.getTile();
  return schedule.getStages() * tile[1] * (getStagedDepth(op) + tile[2]) * kFactorBits / 8;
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
      !arePowersWithin(schedule.getSubgroups(), chip.threads / chip.subgroup) || tile.size() != 3 ||
      !llvm::all_of(tile, [](int64_t side) { return arePowersWithin(side, 256); }))
    return false;
  int64_t stages = schedule.getStages();
  return tile[0] >= schedule.getSubgroups() * row->getM() &&
         tile[1] * kFactorBits >= kShortStepBits && tile[2] >= std::max<int64_t>(row->getN(), 16) &&
         stages >= 1 && stages <= 8 && countSharedBytes(schedule, op) <= chip.sharedBytes &&
         (!schedule.getAsynchronous() || (stages > 1 && canBeCopied(op, chip)));
}

} // namespace stepwell
