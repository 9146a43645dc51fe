#include "compiler/Schedule/Cpu.h"

#include "compiler/Schedule/CpuMatmul.h"
#include "compiler/Target/CpuTarget.h"

namespace stepwell {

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
