#include "compiler/Codegen/CPU/Plain.h"

#include "mlir/Interfaces/TilingInterface.h"

namespace stepwell {

/// The iterations that are worth another thread.
constexpr int64_t kLeastWork = 32 << 10;

/// Pieces of rows, for the fills and copies around a kernel's main op.
static sw::PlainScheduleAttr scheduleByRows(linalg::LinalgOp op) {
  constexpr int64_t kRows = 16;
  constexpr int64_t kColumns = 4096;
  SmallVector<int64_t> tiles(op.getNumLoops(), 1);
  for (auto [tile, size] : llvm::zip(llvm::reverse(tiles), std::array{kColumns, kRows}))
    tile = size;
  return sw::PlainScheduleAttr::get(op.getContext(), tiles,
                                    llvm::to_vector(llvm::seq<int64_t>(tiles.size())));
}

LogicalResult emitPlain(Emitter &b, linalg::LinalgOp op, sw::PlainScheduleAttr schedule) {
  if (!schedule)
    schedule = scheduleByRows(op);
  auto tileable = cast<TilingInterface>(*op);
  SmallVector<Index> sizes;
  SmallVector<Index> tileCounts;
  for (auto [range, tile] :
       llvm::zip_equal(op.createLoopRanges(b, b.getLoc()), schedule.getTiles())) {
    sizes.emplace_back(b, range.size);
    tileCounts.push_back(tile == 0 ? 1 : ceilDiv(sizes.back(), tile));
  }
  Index work = product(sizes) * std::ssize(op.getBlock()->getOperations());
  Index workers = clamp({b, sw::MachineOp::create(b).getWorkers()}, 1, work / kLeastWork);

  LogicalResult result = success();
  // An empty loop inside would not stop the ones around it from running.
  Index tiles = product(tileCounts);
  for (Index size : sizes)
    tiles = select(equal(size, 0), 0, tiles);
  emitGrid(b, tiles, workers, [&](Index begin, Index end) {
    emitFor(b, begin, end, 1, [&](Index item) {
      SmallVector<Index> tile = delinearize(item, tileCounts);
      Values position(sizes.size());
      std::function<void(ArrayRef<int64_t>)> emitLoops = [&](ArrayRef<int64_t> order) {
        if (order.empty()) {
          result = tileable.generateScalarImplementation(b, b.getLoc(), position);
          return;
        }
        int64_t loop = order.front();
        int64_t step = schedule.getTiles()[loop];
        Index first = tile[loop] * step;
        Index count = step == 0 ? sizes[loop] : step == 1 ? 1 : min(sizes[loop] - first, step);
        emitFor(b, 0, count, 1, [&](Index i) {
          position[loop] = (first + i).get(b);
          emitLoops(order.drop_front());
        });
      };
      emitLoops(schedule.getOrder());
    });
  });
  return result;
}

} // namespace stepwell
