#include "compiler/Schedule/CpuAttention.h"

#include "compiler/Target/CpuInstructions.h"

namespace stepwell {

/// A multiple of most tiles' rows and of every vector. With heads of 64, the copies of a block's
/// keys, or of its values, fit in L1 beside a panel of scores.
constexpr int64_t kKeysPerBlock = 96;

static bool canCompute(const CpuInstruction &instruction, sw::AttentionOp op) {
  return getScalarType(op.getContext(), instruction.operand) == op.getArithmeticType();
}

/// The cycles for one step along the depth over `rows` rows, for each row of the tile, on a core
/// that starts two multiplications and two loads a cycle.
static double estimateCycles(const CpuInstruction &instruction, RegisterTile tile, int64_t rows) {
  auto loads = static_cast<double>(tile.rows + tile.vectors);
  double step = std::max(static_cast<double>(tile.rows * tile.vectors), loads) / 2 + 0.1 * loads;
  return static_cast<double>(llvm::divideCeil(rows, tile.vectors * instruction.getWidth())) * step /
         static_cast<double>(tile.rows);
}

Attribute scheduleAttention(sw::AttentionOp op, sw::TargetAttr target) {
  // A dynamic count of rows is taken for a modest multiple of its static factors.
  constexpr int64_t kTypicalRows = 64;
  constexpr int64_t kManyRows = 1 << 20;
  int64_t factor = 1;
  bool isStatic = true;
  for (auto [role, size] : llvm::zip_equal(op.getRoles(), op.getStaticLoopRanges())) {
    if (role != sw::AttentionOp::Role::Row)
      continue;
    isStatic &= ShapedType::isStatic(size);
    factor = std::min(factor * std::clamp<int64_t>(size, 1, kManyRows), kManyRows);
  }
  int64_t rows = isStatic ? factor : factor * kTypicalRows;

  const CpuInstruction &instruction =
      *llvm::find_if(getCpuInstructions(), [&](const CpuInstruction &row) {
        return row.isAvailableOn(target) && canCompute(row, op);
      });
  RegisterTile tile =
      *llvm::min_element(instruction.tiles->outerProduct, [&](RegisterTile x, RegisterTile y) {
        return estimateCycles(instruction, x, rows) < 0.97 * estimateCycles(instruction, y, rows);
      });
  int64_t mostRowsInPlace = std::max<int64_t>(8, instruction.getWidth() * 3 / 2);
  return sw::AttentionScheduleAttr::get(op.getContext(), instruction.name,
                                        {tile.rows, tile.vectors}, kKeysPerBlock, mostRowsInPlace,
                                        std::gcd(factor, std::min<int64_t>(4, instruction.lanes)));
}

bool fits(sw::AttentionScheduleAttr schedule, Operation *mainOp) {
  auto op = dyn_cast<sw::AttentionOp>(mainOp);
  const CpuInstruction *instruction = findCpuInstruction(schedule.getInstruction());
  auto isWithin = [](int64_t size, int64_t most) { return size >= 1 && size <= most; };
  ArrayRef<int64_t> tile = schedule.getTile();
  return op && instruction && canCompute(*instruction, op) && tile.size() == 2 &&
         isWithin(tile[0], 32) && isWithin(tile[1], 32) && isWithin(schedule.getKeys(), 4096) &&
         schedule.getKeys() % instruction->lanes == 0 &&
         isWithin(schedule.getInPlaceRows(), instruction->lanes) &&
         llvm::isPowerOf2_64(schedule.getInPlaceRows());
}

} // namespace stepwell
