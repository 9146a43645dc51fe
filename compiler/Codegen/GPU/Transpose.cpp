// Computes a square with neighbouring threads along what it reads, and stores it with them along
// what it writes, so that both are coalesced. Its rows in shared memory are one element too long,
// which puts a column in as many banks as a row.

#include "compiler/Codegen/GPU/Expand.h"
#include "compiler/Codegen/GPU/Sketches.h"
#include "compiler/Schedule/Streams.h"

namespace stepwell {

void expand(Evaluator &evaluator, sw::KernelOp kernel, sw::GpuTransposeAttr schedule) {
  Emitter &b = evaluator.b;
  Value tensor = getWalkedTensor(getRootOp(kernel));
  ArrayRef<Index> sizes = evaluator.getSizes(tensor);
  int64_t side = schedule.getSide();
  FlatLoops read(evaluator.math, schedule.getRead(), sizes);
  FlatLoops written(evaluator.math, schedule.getWritten(), sizes);
  FlatLoops batches(evaluator.math,
                    listOthers(std::ssize(sizes), {{schedule.getRead(), schedule.getWritten()}}),
                    sizes);
  SmallVector<Index> counts = {batches.size, ceilDiv(read.size, side), ceilDiv(written.size, side)};
  auto layout = TileLayout::spread({side, side}, {schedule.getThreads() / side, side}, {1, 1}, 1);
  SmallVector<int64_t> offsets = layout.getOffsets(0);

  sketchLayout(b, "A square, as it is read", layout);
  sketchPaddedBanks(b, "A square", side, side, 1);
  Workgroup::launch(b, product(counts), schedule.getThreads(), [&](Workgroup &workgroup) {
    Shared square = workgroup.allocate(getElementTypeOrSelf(tensor), side * (side + 1));
    SmallVector<Index> at = delinearize(workgroup.number, counts);
    Position position(sizes.size());
    batches.locateRun(at[0], 1).front().enter(position);
    Index thread = workgroup.thread;
    Index slow = layout.getStart(thread, 0);
    Index fast = layout.getStart(thread, 1);

    read.locate(at[1] * side, layout, thread, 1).front().enter(position);
    for (auto [offset, point] :
         llvm::zip_equal(offsets, written.locate(at[2] * side, layout, thread, 0))) {
      point.enter(position);
      square.store((slow + offset) * (side + 1) + fast, evaluator.evaluate(tensor, position, {}));
    }
    workgroup.meet();

    Point column = written.locate(at[2] * side, layout, thread, 1).front();
    column.enter(position);
    Points rows = read.locate(at[1] * side, layout, thread, 0);
    emitIf(b, column.isInside, [&] {
      forEachInside(b, rows, [&](size_t i) {
        rows[i].enter(position);
        evaluator.finish(tensor, position, square.load(fast * (side + 1) + slow + offsets[i]), {});
      });
    });
  });
}

} // namespace stepwell
