// Places a function's temporaries in one allocation, the largest first, each at the lowest offset
// that is free for its whole life:
//   %a = alloc .. dealloc %a .. %b = alloc  ->  %arena = alloc; %a, %b = sw.view %arena at 0

#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Dialect/Index.h"
#include "compiler/Stream/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace stepwell {
#define GEN_PASS_DEF_PLANARENAPASS
#include "compiler/Stream/Passes.h.inc"

/// A cache line, and the widest vector.
constexpr int64_t kAlignment = 64;
/// Anything larger cannot be allocated anyway, and is left to say so by itself.
constexpr int64_t kLargestTemporary = int64_t{1} << 40;

namespace {
struct Temporary {
  memref::AllocOp allocation;
  Operation *release;
  int64_t bytes;
  /// Positions in the block.
  int64_t born;
  int64_t dies;
  int64_t offset = 0;
};
} // namespace

static SmallVector<Temporary> findTemporaries(Block &block) {
  SmallVector<Temporary> temporaries;
  DenseMap<Operation *, int64_t> births;
  for (auto [position, op] : llvm::enumerate(block)) {
    if (isa<memref::AllocOp>(op))
      births[&op] = position;
    auto release = dyn_cast<memref::DeallocOp>(op);
    auto allocation = release ? release.getMemref().getDefiningOp<memref::AllocOp>() : nullptr;
    if (!allocation || !allocation.getType().hasStaticShape())
      continue;
    std::optional<int64_t> bytes = getStaticBytes(allocation.getType());
    if (bytes && *bytes <= kLargestTemporary)
      temporaries.push_back({allocation, release,
                             static_cast<int64_t>(llvm::alignTo(*bytes, kAlignment)),
                             births[allocation], static_cast<int64_t>(position)});
  }
  return temporaries;
}

/// Sets each offset, and returns the arena's size.
static int64_t place(MutableArrayRef<Temporary> temporaries) {
  llvm::sort(temporaries, [](const Temporary &x, const Temporary &y) {
    return std::pair(y.bytes, x.born) < std::pair(x.bytes, y.born);
  });
  int64_t total = 0;
  for (auto [i, next] : llvm::enumerate(temporaries)) {
    SmallVector<std::pair<int64_t, int64_t>> taken;
    for (const Temporary &other : temporaries.take_front(i))
      if (other.born < next.dies && next.born < other.dies)
        taken.emplace_back(other.offset, other.offset + other.bytes);
    llvm::sort(taken);
    for (auto [begin, end] : taken) {
      if (next.offset + next.bytes <= begin)
        break;
      next.offset = std::max(next.offset, end);
    }
    total = std::max(total, next.offset + next.bytes);
  }
  return total;
}

namespace {
struct PlanArena : impl::PlanArenaPassBase<PlanArena> {
  void runOnOperation() override {
    Block &block = getOperation().front();
    SmallVector<Temporary> temporaries = findTemporaries(block);
    if (temporaries.size() < 2)
      return;
    Emitter b = Emitter::atBlockBegin(getOperation().getLoc(), &block);
    Value arena = memref::AllocOp::create(b, MemRefType::get({place(temporaries)}, b.getI8Type()));
    for (Temporary &temporary : temporaries) {
      b.setInsertionPoint(temporary.allocation);
      temporary.release->erase();
      temporary.allocation->replaceAllUsesWith(
          sw::ViewOp::create(b, temporary.allocation.getLoc(), temporary.allocation.getType(),
                             arena, temporary.offset, ValueRange()));
      temporary.allocation.erase();
    }
    b.setInsertionPoint(block.getTerminator());
    memref::DeallocOp::create(b, arena);
  }
};
} // namespace
} // namespace stepwell
