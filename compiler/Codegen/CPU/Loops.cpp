#include "compiler/Codegen/CPU/Loops.h"

#include "compiler/Codegen/CPU/Nest.h"
#include "compiler/Codegen/CPU/Reducer.h"
#include "compiler/Codegen/Common/Body.h"
#include "compiler/Codegen/Common/Memory.h"
#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Dialect/Generic.h"
#include "compiler/Dialect/Sizes.h"
#include "compiler/Schedule/CpuLoops.h"

namespace stepwell {

/// The simple operations on elements that are worth another thread: a few microseconds.
constexpr int64_t kLeastWork = 96 << 10;
/// What moving one element counts as.
constexpr int64_t kMoveCost = 3;
/// A staged reduction is cut for up to this many threads, in parts of at least this many elements.
/// Neither depends on the machine, and so nor does the order of its sums.
constexpr int64_t kMostParts = 32;
constexpr int64_t kLeastPartElements = 32 << 10;
/// Rows that are added to a tile of sums at once: few enough for the hardware to follow each.
constexpr int64_t kRowsAtOnce = 8;

static Index countWorkers(Emitter &b, Operation *writer, Index work) {
  // Two threads could otherwise write one byte.
  for (Type type : writer->getResultTypes())
    if (getStoredBits(getElementTypeOrSelf(type)) < 8)
      return 1;
  return clamp({b, sw::MachineOp::create(b).getWorkers()}, 1, work / kLeastWork);
}

static void emitFill(Emitter &b, linalg::FillOp fill) {
  constexpr int64_t kLanes = 16;
  Index count = product(deriveSizes(b, fill.getResult(0)));
  Address target = viewFlat(b, getBuffer(fill.getResult(0)), count);
  Value filler = repeat(b, fill.value(), kLanes);
  emitGrid(b, count / kLanes, countWorkers(b, fill, count), [&](Index begin, Index end) {
    emitFor(b, begin, end, 1, [&](Index i) { storeVector(b, filler, target + i * kLanes); });
  });
  CoordinateMath math(b);
  emitFor(b, roundDown(count, kLanes), count, 1,
          [&](Index i) { storeAt(math, b, fill.value(), target, i, {}); });
}

static void emitStart(Emitter &b, Value destination) {
  if (auto fill = destination.getDefiningOp<linalg::FillOp>())
    emitFill(b, fill);
  if (auto insert = destination.getDefiningOp<tensor::InsertOp>()) {
    emitStart(b, insert.getDest());
    storeInsertion(b, insert);
  }
}

void prepareDestinations(Operation *root, Operation *mainOp) {
  if (!updatesInMemory(root))
    return;
  Emitter b(root->getLoc(), mainOp);
  for (Value destination : cast<DestinationStyleOpInterface>(root).getDpsInits())
    emitStart(b, destination);
}

namespace {

class LoopEmitter {
public:
  LoopEmitter(Emitter &b, sw::KernelOp kernel, sw::LoopScheduleAttr schedule)
      : b(b), kernel(kernel), evaluator(b, kernel),
        reducer(evaluator, kernel, schedule.getReductionLanes()) {
    evaluator.reducer = &reducer;
  }

  void emitResults(Operation *root, sw::LoopNestAttr attribute) {
    Value tensor = getWalkedTensor(root);
    Nest nest(evaluator, tensor, attribute);
    auto hoist = [&](ArrayRef<Position> rows, Lanes lanes) {
      for (const Position &row : rows)
        evaluator.hoist(tensor, row, lanes);
    };
    Type element = getElementTypeOrSelf(tensor);
    bool gathers = nest.gathersTiles() && root->getNumResults() == 1 && getStoredBits(element) >= 8;
    evaluator.streamsResults = gathers == nest.gathersTiles() ? outgrowsCaches(root, nest) : false;
    Index workers = countWorkers(b, root, estimateWork(product(evaluator.getSizes(tensor))));
    emitGrid(b, nest.countTiles(), workers, [&](Index begin, Index end) {
      reducer.allocateKeptRows();
      Address gathered = gathers ? allocateScratch(b, element, nest.getGatheredSize()) : Address();
      emitFor(b, begin, end, 1, [&](Index tile) {
        nest.walkTile(tile, hoist, [&](ArrayRef<Position> rows, Lanes lanes) {
          evaluator.preloadSquares(tensor, rows, lanes, /*prefetches=*/gathers);
          evaluator.reduceRows(tensor, rows, lanes);
          for (const Position &row : rows) {
            if (!gathers)
              evaluator.storeResults(row, lanes);
            else
              storeAt(evaluator.math, b, evaluator.evaluate(tensor, row, lanes), gathered,
                      nest.locateInTile(tile, row, lanes.count), lanes);
          }
        });
        if (gathers)
          nest.walkTileByRows(tile, kWholeVectors, [&](ArrayRef<Position> rows, Lanes lanes) {
            Coordinate offset = nest.locateInTile(tile, rows.front(), lanes.count);
            evaluator.finish(tensor, rows.front(),
                             loadAt(evaluator.math, b, gathered, offset, lanes), lanes);
          });
      });
    });
  }

  void emitStage(linalg::GenericOp op, sw::LoopNestAttr attribute) {
    Nest nest(evaluator, op.getResult(0), attribute);
    Index tiles = nest.countTiles();
    Index work = product(evaluator.getLoopSizes(op));
    bool addsRows = attribute.getLanes() > 1;
    Split parts = {reducer.getStagedLength(op), 1, addsRows ? kRowsAtOnce : kMostLanes};
    // A part of only a few rows would cost as much to store as to compute.
    Index most = ceilDiv(parts.total, addsRows ? 8 * kRowsAtOnce : kMostLanes);
    parts.parts =
        min(most, clamp(work / kLeastPartElements, 1, ceilDiv(kMostParts, max(tiles, 1))));
    reducer.stage(op, parts);

    Index workers = countWorkers(b, op, work * (estimateCost(op) + kMoveCost));
    emitGrid(b, parts.parts * tiles, workers, [&](Index begin, Index end) {
      reducer.allocateKeptRows();
      emitFor(b, begin, end, 1, [&](Index item) {
        SmallVector<Index> at = delinearize(item, {parts.parts, tiles});
        Index first = parts.begin(at[0]);
        Index last = parts.end(at[0]);
        auto add = [&](Index from, Index to) {
          nest.walkTile(
              at[1], [](ArrayRef<Position>, Lanes) {},
              [&](ArrayRef<Position> rows, Lanes lanes) {
                Condition starts = from.isSameAs(first) ? true : equal(from, first);
                for (const Position &row : rows)
                  reducer.addToPart(op, at[0], starts, from, to, row, lanes);
              });
        };
        if (!addsRows)
          return add(first, last);
        emitFor(b, first, last, kRowsAtOnce,
                [&](Index from) { add(from, min(from + kRowsAtOnce, last)); });
      });
    });
    // A softmax or a norm of columns reads the results again for each row.
    if (addsRows)
      reducer.mergeParts(op);
  }

  /// An op whose iterations may meet in a result, or miss some of it, runs as it is written. Only
  /// a loop that keeps its iterations apart in every result is shared among threads.
  void emitInOrder(linalg::GenericOp op) {
    ArrayRef<Index> sizes = evaluator.getLoopSizes(op);
    auto order = llvm::to_vector(llvm::seq(op.getNumLoops()));
    auto *shared = llvm::find_if(order, [&](unsigned loop) {
      return !sizes[loop].is(1) && llvm::all_of(op.getDpsInitsMutable(), [&](OpOperand &init) {
        return llvm::is_contained(op.getMatchingIndexingMap(&init).getResults(),
                                  b.getAffineDimExpr(loop));
      });
    });
    Position loops(order.size());
    std::function<void(ArrayRef<unsigned>)> walk = [&](ArrayRef<unsigned> rest) {
      if (rest.empty())
        return runIteration(evaluator, op, loops);
      emitFor(b, 0, sizes[rest.front()], 1, [&](Index i) {
        loops[rest.front()] = i;
        walk(rest.drop_front());
      });
    };
    Condition isEmpty = false;
    for (Index size : sizes)
      isEmpty = isEmpty | equal(size, 0);
    if (shared == order.end())
      return emitIf(b, ~isEmpty, [&] { walk(order); });

    unsigned outer = *shared;
    order.erase(shared);
    // Scalar code.
    Index work = product(sizes) * (8 * (estimateCost(op) + kMoveCost));
    emitGrid(b, select(isEmpty, 0, sizes[outer]), countWorkers(b, op, work),
             [&](Index begin, Index end) {
               emitFor(b, begin, end, 1, [&](Index i) {
                 loops[outer] = i;
                 walk(order);
               });
             });
  }

private:
  /// Whether the results should go past the caches, which pays only for whole lines.
  Condition outgrowsCaches(Operation *root, const Nest &nest) {
    constexpr int64_t kSmallestLastCache = 4 << 20;
    auto generic = dyn_cast<linalg::GenericOp>(root);
    // A line that has just been read is in the cache anyway.
    if (generic && !generic.getDpsInits().front().getDefiningOp<linalg::FillOp>() &&
        readsDestination(*generic.getDpsInitOperand(0)))
      return false;
    Value tensor = getWalkedTensor(root);
    int64_t bits = getStoredBits(getElementTypeOrSelf(tensor));
    Index bytes = product(evaluator.getSizes(tensor)) * bits / 8;
    Condition isLarge =
        (bytes > kSmallestLastCache) & (nest.getRunLength() * bits / 8 >= 4 * kCacheLineBytes);
    return isLarge.is(false) ? false
                             : isLarge & (bytes > Index(b, sw::MachineOp::create(b).getL3()));
  }

  Index estimateWork(Index elements) {
    Index work = elements * kMoveCost;
    for (auto op : kernel.getOps<linalg::GenericOp>())
      if (!reducer.isStaged(op))
        work = work + (isReduction(op) ? product(evaluator.getLoopSizes(op)) : elements) *
                          estimateCost(op);
    return work;
  }

  Emitter &b;
  sw::KernelOp kernel;
  Evaluator evaluator;
  Reducer reducer;
};

} // namespace

void expandLoops(sw::KernelOp kernel, sw::LoopScheduleAttr schedule) {
  Operation *root = getRootOp(kernel);
  SmallVector<Operation *> ops = getNumberedOps(kernel);
  Emitter b(root->getLoc(), kernel.front().getTerminator());
  if (auto insert = dyn_cast<tensor::InsertOp>(root))
    return storeInsertion(b, insert);

  LoopEmitter emitter(b, kernel, schedule);
  if (schedule.getNests().empty())
    return emitter.emitInOrder(cast<linalg::GenericOp>(root));
  for (sw::LoopNestAttr nest : schedule.getNests().drop_back())
    emitter.emitStage(cast<linalg::GenericOp>(ops[nest.getOp()]), nest);
  emitter.emitResults(root, schedule.getNests().back());
}

} // namespace stepwell
