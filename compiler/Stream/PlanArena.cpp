// Places a function's temporaries in one allocation:
//   %a = alloc .. dealloc %a .. %b = alloc  ->  %arena = alloc; %a, %b = sw.view %arena at 0
// With dynamic sizes it leaves an `sw.arena`, for the same planner to pack when the function runs:
// no one layout is tight for all sizes.

#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Dialect/Index.h"
#include "compiler/Stream/Liveness.h"
#include "compiler/Stream/Passes.h"
#include "runtime/ArenaPlan.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace stepwell {
#define GEN_PASS_DEF_PLANARENAPASS
#include "compiler/Stream/Passes.h.inc"

/// Anything larger is unlikely to be granted. It says so by itself, and only if it is reached.
constexpr int64_t kLargestTemporary = int64_t{1} << 36;

namespace {
struct Temporary {
  memref::AllocOp allocation;
  Operation *release;
};

struct Arena {
  /// The op that it is allocated before, and one of the same block that it is freed after.
  Operation *first;
  Operation *last;
  SmallVector<Temporary> temporaries;
};
} // namespace

/// Each temporary joins the earliest arena of its block whose start knows its sizes. One of static
/// size joins the function's first, wherever it is.
static SmallVector<Arena, 0> formArenas(func::FuncOp function, const Timeline &timeline) {
  llvm::MapVector<Block *, SmallVector<Arena, 0>> arenas;
  function.walk([&](memref::AllocOp allocation) {
    auto users = allocation->getUsers();
    auto release = llvm::find_if(users, llvm::IsaPred<memref::DeallocOp>);
    if (release == users.end() || (*release)->getBlock() != allocation->getBlock())
      return;
    bool isStatic = allocation.getType().hasStaticShape();
    if (isStatic && getStaticBytes(allocation.getType()).value_or(INT64_MAX) > kLargestTemporary)
      return;

    Block *block = isStatic ? &function.front() : allocation->getBlock();
    int64_t ready = 0;
    for (Value size : allocation.getDynamicSizes())
      ready = std::max(ready, timeline.ready(size));
    Operation *last = block->findAncestorOpInBlock(**release);
    SmallVector<Arena, 0> &open = arenas[block];
    auto *arena = llvm::partition_point(
        open, [&](const Arena &other) { return timeline.begin(other.first) < ready; });
    if (arena == open.end())
      arena = &open.emplace_back(block->findAncestorOpInBlock(*allocation), last);
    if (timeline.begin(arena->last) < timeline.begin(last))
      arena->last = last;
    arena->temporaries.push_back({allocation, *release});
  });
  SmallVector<Arena, 0> all;
  for (auto &[block, open] : arenas)
    llvm::move(open, std::back_inserter(all));
  return all;
}

/// The lives of the temporaries, where time counts their births.
static std::vector<ArenaItem> findLives(const Arena &arena, const Timeline &timeline) {
  auto births = llvm::map_to_vector(arena.temporaries, [&](const Temporary &temporary) {
    return timeline.begin(temporary.allocation);
  });
  std::vector<ArenaItem> items;
  for (auto [i, temporary] : llvm::enumerate(arena.temporaries))
    items.push_back(
        {.birth = static_cast<int64_t>(i),
         .death = llvm::lower_bound(births, timeline.begin(temporary.release)) - births.begin()});
  return items;
}

/// Returns the arena's memory, and then each temporary's buffer.
static Values allocate(Emitter &b, Arena &arena, const Timeline &timeline) {
  std::vector<ArenaItem> items = findLives(arena, timeline);
  SmallVector<Type> types;
  Values sizes;
  for (Temporary &temporary : arena.temporaries) {
    types.push_back(temporary.allocation.getType());
    llvm::append_range(sizes, temporary.allocation.getDynamicSizes());
  }
  if (!sizes.empty())
    return sw::ArenaOp::create(b, MemRefType::get({ShapedType::kDynamic}, b.getI8Type()), types,
                               sizes, llvm::map_to_vector(items, std::mem_fn(&ArenaItem::birth)),
                               llvm::map_to_vector(items, std::mem_fn(&ArenaItem::death)))
        ->getResults();

  for (auto [item, type] : llvm::zip_equal(items, types))
    item.bytes = *getStaticBytes(cast<ShapedType>(type));
  ArenaPlan plan = *planArena(items);
  auto memory = memref::AllocOp::create(b, MemRefType::get({plan.bytes}, b.getI8Type()));
  memory->setAttr("live_bytes", b.getI64IntegerAttr(plan.liveBytes));
  Values buffers = {memory};
  OpBuilder::InsertionGuard guard(b);
  for (auto [temporary, offset] : llvm::zip_equal(arena.temporaries, plan.offsets)) {
    memref::AllocOp allocation = temporary.allocation;
    b.setInsertionPoint(allocation);
    buffers.push_back(sw::ViewOp::create(b, allocation.getLoc(), allocation.getType(), memory,
                                         offset, ValueRange()));
  }
  return buffers;
}

namespace {
struct PlanArena : impl::PlanArenaPassBase<PlanArena> {
  void runOnOperation() override {
    Timeline timeline(getOperation());
    SmallVector<std::tuple<Temporary, Value>> replacements;
    for (Arena &arena : formArenas(getOperation(), timeline)) {
      if (arena.temporaries.size() == 1 && arena.temporaries.front().allocation == arena.first)
        continue;
      Emitter b(arena.first->getLoc(), arena.first);
      Values buffers = allocate(b, arena, timeline);
      b.setInsertionPointAfter(arena.last);
      memref::DeallocOp::create(b, buffers.front());
      llvm::append_range(replacements,
                         llvm::zip_equal(arena.temporaries, llvm::drop_begin(buffers)));
    }
    for (auto [temporary, buffer] : replacements) {
      temporary.release->erase();
      temporary.allocation.replaceAllUsesWith(buffer);
      temporary.allocation.erase();
    }
  }
};
} // namespace
} // namespace stepwell
