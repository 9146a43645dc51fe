// Chooses the tiles of contractions and of attention.

#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Schedule/Gpu.h"
#include "compiler/Schedule/Streams.h"

namespace stepwell {

int64_t roundToPower(int64_t size, int64_t most) {
  return std::min<int64_t>(llvm::PowerOf2Ceil(std::max<int64_t>(size, 1)), most);
}

static bool canUseDot(const Contraction &contraction, const GpuChip &chip) {
  return chip.dot && contraction.getElementType(Contraction::kOutput).isInteger(32) &&
         llvm::all_of(llvm::seq(2U), [&](unsigned input) {
           return contraction.getElementType(input).isInteger(8) && !contraction.isUnsigned(input);
         });
}

/// Those that `isWanted`, with the one that is contiguous in `operand` last.
static Loops listLoops(const Contraction &contraction, unsigned operand,
                       function_ref<bool(int64_t)> isWanted) {
  SmallVector<Loops> groups = llvm::filter_to_vector(
      contraction.getGroups(), [&](const Loops &group) { return isWanted(group.front()); });
  auto *contiguous = llvm::find_if(
      groups, [&](const Loops &group) { return contraction.isContiguous(group, operand); });
  if (contiguous != groups.end())
    std::rotate(contiguous, contiguous + 1, groups.end());
  Loops loops;
  for (const Loops &group : groups)
    loops.append(group);
  return loops;
}

std::optional<MatmulShape> findMatmulShape(const Contraction &contraction) {
  constexpr int64_t kFewest = 4;
  std::array<Loops, 2> own;
  for (unsigned input : {0, 1})
    own[input] = listLoops(contraction, Contraction::kOutput,
                           [&](int64_t loop) { return contraction.belongsTo(loop, input); });
  unsigned rhs = contraction.isContiguous(own[0], Contraction::kOutput) ? 0 : 1;
  Loops k = listLoops(contraction, contraction.getAccess(rhs).hasWindow() ? rhs : 1 - rhs,
                      [&](int64_t loop) { return contraction.isReduction(loop); });
  SmallVector<int64_t> sizes = estimateLoopSizes(contraction.getOp());
  std::array extents = {getGroupSize(own[1 - rhs], sizes), getGroupSize(own[rhs], sizes)};
  if (std::min(extents[0], extents[1]) < kFewest || llvm::is_contained(sizes, 0))
    return std::nullopt;
  Loops batches(llvm::make_filter_range(llvm::seq<int64_t>(sizes.size()), [&](int64_t loop) {
    return !contraction.isReduction(loop) && !contraction.belongsTo(loop, 0) &&
           !contraction.belongsTo(loop, 1);
  }));
  return MatmulShape{own[1 - rhs],
                     own[rhs],
                     k,
                     rhs == 0,
                     extents,
                     getGroupSize(k, sizes),
                     getGroupSize(batches, sizes)};
}

bool coversLoops(const Contraction &contraction, ArrayRef<int64_t> m, ArrayRef<int64_t> n,
                 ArrayRef<int64_t> k, bool swapped) {
  SmallVector<int64_t> sizes = contraction.getOp().getStaticLoopRanges();
  unsigned rhs = swapped ? 0 : 1;
  llvm::SmallDenseSet<int64_t> seen;
  auto takes = [&](ArrayRef<int64_t> loops, function_ref<bool(int64_t)> isRight) {
    return llvm::all_of(loops, [&](int64_t loop) {
      return loop >= 0 && loop < std::ssize(sizes) && isRight(loop) && seen.insert(loop).second;
    });
  };
  if (!takes(m, [&](int64_t i) { return contraction.belongsTo(i, 1 - rhs); }) ||
      !takes(n, [&](int64_t i) { return contraction.belongsTo(i, rhs); }) ||
      !takes(k, [&](int64_t i) { return contraction.isReduction(i); }))
    return false;
  for (auto [loop, size] : llvm::enumerate(sizes))
    if (size == 0 || (size != 1 && contraction.isReduction(loop) && !seen.contains(loop)))
      return false;
  return true;
}

sw::GpuMatmulAttr scheduleGpuMatmul(const Contraction &contraction, const GpuChip &chip) {
  std::optional<MatmulShape> shape = findMatmulShape(contraction);
  if (!shape)
    return {};
  auto [m, n, k, swapped, extents, length, batches] = *shape;
  Type sum = contraction.getElementType(Contraction::kOutput);
  // A driver on a CPU takes the bytes apart again for each product.
  bool usesDot = canUseDot(contraction, chip) && !chip.isSoftware;
  bool staged = chip.hasFastSharedMemory;
  std::array<int64_t, 2> tile = {8, 8};
  std::array<int64_t, 2> threads = {16, 16};
  if (chip.isSoftware) {
    // With one row of threads, all lanes read the same lhs.
    tile = {16, 8};
    threads = {1, std::max<int64_t>(chip.subgroup, 8)};
  } else if (!staged) {
    threads = {4, 16};
  }
  // Arithmetic that is emulated takes so much code that only a small tile is worth it.
  bool isNative = getStoredBits(sum) == 32 || (isa<IntegerType>(sum) && getStoredBits(sum) < 32);
  while (2 * tile[0] * tile[1] * countWords(sum) > (isNative ? chip.registers : 32))
    tile[tile[1] >= tile[0] ? 1 : 0] /= 2;
  while (threads[0] * threads[1] > chip.threads)
    threads[threads[1] > threads[0] ? 1 : 0] /= 2;

  // No larger than the result, and small enough to give every core a workgroup.
  constexpr int64_t kEnoughWorkgroups = 64;
  int64_t all =
      std::min(batches, kEnoughWorkgroups) * std::min<int64_t>(extents[0] * extents[1], INT32_MAX);
  for (int side : {0, 1}) {
    if (!chip.isSoftware && tile[side] > 4 &&
        all < kEnoughWorkgroups * threads[0] * tile[0] * threads[1] * tile[1])
      tile[side] /= 2;
    while (threads[side] * tile[side] / 2 >= extents[side])
      (threads[side] > 8 || tile[side] == 1 || (tile[side] <= 4 && threads[side] > 4)
           ? threads
           : tile)[side] /= 2;
  }

  int64_t group = usesDot ? 4 : 1;
  int64_t depth = group * roundToPower(llvm::divideCeil(length, group), !staged   ? 4 / group
                                                                        : usesDot ? 8
                                                                                  : 16);
  sw::GpuMatmulAttr schedule;
  do
    schedule = sw::GpuMatmulAttr::get(sum.getContext(), m, n, k, swapped, threads, tile, depth,
                                      staged, usesDot ? "dot" : "fma");
  while (!fits(schedule, contraction.getOp(), chip) && (depth /= 2) >= group);
  return depth >= group ? schedule : nullptr;
}

bool fits(sw::GpuMatmulAttr schedule, Operation *mainOp, const GpuChip &chip) {
  constexpr int64_t kMostDepth = 64;
  std::optional<Contraction> contraction = Contraction::match(mainOp);
  ArrayRef<int64_t> threads = schedule.getThreads();
  ArrayRef<int64_t> tile = schedule.getTile();
  int64_t group = getGroupDepth(schedule);
  if (!contraction || threads.size() != 2 || tile.size() != 2 ||
      !arePowersWithin(threads, chip.threads) || !arePowersWithin(tile, kMostThreadTile) ||
      !arePowersWithin(schedule.getDepth(), kMostDepth) || schedule.getDepth() < group ||
      !(group == 1 ? schedule.getInstruction() == "fma" : canUseDot(*contraction, chip)) ||
      !coversLoops(*contraction, schedule.getM(), schedule.getN(), schedule.getK(),
                   schedule.getSwapped()))
    return false;

  // A staged step waits in registers while the one before it is multiplied.
  int64_t words = countWords(contraction->getElementType(Contraction::kOutput));
  int64_t staged = words * schedule.getDepth() / group *
                   (threads[0] * tile[0] + threads[1] * tile[1] + 2 * kStagedPadding);
  return !schedule.getStaged() ||
         (4 * staged <= chip.sharedBytes && staged <= chip.registers / 2 * threads[0] * threads[1]);
}

Loops listLoops(sw::AttentionOp op, sw::AttentionOp::Role role) {
  SmallVector<sw::AttentionOp::Role> roles = op.getRoles();
  return Loops(llvm::make_filter_range(llvm::seq<int64_t>(roles.size()),
                                       [&](int64_t loop) { return roles[loop] == role; }));
}

int64_t estimateSize(sw::AttentionOp op, sw::AttentionOp::Role role, int64_t ifDynamic) {
  static constexpr int64_t kEnoughForAnyTile = 1 << 16;
  SmallVector<int64_t> sizes = op.getStaticLoopRanges();
  int64_t total = 1;
  for (int64_t loop : listLoops(op, role)) {
    int64_t size = ShapedType::isDynamic(sizes[loop]) ? ifDynamic : sizes[loop];
    total = std::min(total * std::min(size, kEnoughForAnyTile), kEnoughForAnyTile);
  }
  return total;
}

sw::GpuAttentionAttr scheduleGpuAttention(sw::AttentionOp op, const GpuChip &chip) {
  using Role = sw::AttentionOp::Role;
  int64_t most = chip.isSoftware ? std::max<int64_t>(chip.subgroup, 8) : 128;
  int64_t rows = roundToPower(estimateSize(op, Role::Row, kAssumedSize), chip.isSoftware ? 8 : 32);
  int64_t own = std::min<int64_t>(rows, chip.isSoftware ? 8 : 4);
  std::array threads = {rows / own, std::min<int64_t>(most / (rows / own), 64)};
  std::array tile = {own, roundToPower(estimateSize(op, Role::Key, kAssumedSize) / threads[1], 4),
                     roundToPower(llvm::divideCeil(estimateSize(op, Role::Column, 64), threads[1]),
                                  chip.registers > 64 ? 8 : 4)};
  sw::GpuAttentionAttr schedule;
  do
    schedule = sw::GpuAttentionAttr::get(op.getContext(), threads, tile);
  while (!fits(schedule, op, chip) && (tile[1] /= 2) > 0);
  return schedule;
}

bool fits(sw::GpuAttentionAttr schedule, Operation *mainOp, const GpuChip &chip) {
  auto op = dyn_cast<sw::AttentionOp>(mainOp);
  ArrayRef<int64_t> threads = schedule.getThreads();
  ArrayRef<int64_t> tile = schedule.getTile();
  if (!op || threads.size() != 2 || tile.size() != 3 || !arePowersWithin(threads, chip.threads) ||
      !arePowersWithin(tile, 4 * kMostThreadTile))
    return false;
  // The weights, and a value for each thread to exchange.
  int64_t elements =
      threads[0] * tile[0] * (threads[1] * tile[1] + kStagedPadding) + threads[0] * threads[1];
  return 4 * countWords(op.getArithmeticType()) * elements <= chip.sharedBytes;
}

} // namespace stepwell
