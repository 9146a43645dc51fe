// Attention in one launch. A workgroup takes some rows, and for each block of keys:
//
//   scores = query * keys, in registers      max = the greatest so far, combined along each row
//   weights = 2^(scores - max), in shared memory
//   sums = sums * 2^(old max - max) + weights * values

#include "compiler/Codegen/GPU/Expand.h"
#include "compiler/Codegen/GPU/GpuAttention.h"
#include "compiler/Codegen/GPU/Sketches.h"
#include "compiler/Schedule/Gpu.h"

#include "mlir/Dialect/Math/IR/Math.h"

namespace stepwell {
namespace {

/// Neighbours that a thread holds, or loads at once.
constexpr int64_t kNeighbours = 4;

class GpuAttentionEmitter : GpuAttention {
public:
  GpuAttentionEmitter(Evaluator &evaluator, sw::AttentionOp op, sw::GpuAttentionAttr schedule)
      : GpuAttention(evaluator, op), scoreLayout(spread(schedule, 1)),
        sumLayout(spread(schedule, 2)) {}

  void run() {
    sketchLayout(b, "The scores, as rows by keys", scoreLayout);
    sketchPaddedBanks(b, "The weights", scoreLayout.getExtent(0), scoreLayout.getExtent(1),
                      kStagedPadding);
    int64_t width = sumLayout.getExtent(1);
    SmallVector<Index> counts = {batches.size, ceilDiv(rows.size, sumLayout.getExtent(0))};
    Workgroup::launch(b, product(counts), sumLayout.countThreads(), [&](Workgroup &own) {
      workgroup = &own;
      weights = own.allocate(type, scoreLayout.getExtent(0) * getRowLength());
      SmallVector<Index> at = delinearize(own.number, counts);
      batches.locateRun(at[0], 1).front().enter(loops);
      ownRows = rows.locate(at[1] * sumLayout.getExtent(0), sumLayout, own.thread, 0);
      // Even with no columns, the running maximum and sum must be updated.
      emitFor(b, 0, max(columns.size, 1), width,
              [&](Index first) { emitColumns(first, first + width >= columns.size); });
    });
  }

private:
  static TileLayout spread(sw::GpuAttentionAttr schedule, size_t which) {
    ArrayRef<int64_t> threads = schedule.getThreads();
    ArrayRef<int64_t> tile = schedule.getTile();
    return TileLayout::spread({threads[0] * tile[0], threads[1] * tile[which]}, threads,
                              {tile[0], std::min(tile[which], kNeighbours)}, 1);
  }

  int64_t getRowLength() const { return scoreLayout.getExtent(1) + kStagedPadding; }

  Values readAlong(unsigned operand, const Points &points) {
    return Values(llvm::map_range(points, [&](const Point &point) {
      point.enter(loops);
      return term(read(operand)).to(type).get();
    }));
  }

  Value loadResult(unsigned result) {
    Position position = getPosition(op.getOutputNumber() + result);
    return term(evaluator.load(op.getResult(result), position, {})).to(type).get();
  }

  /// By rows. A key past the end scores minus infinity.
  Values computeScores(const Points &ownKeys) {
    int64_t run = depth.limitRun(kNeighbours);
    Values zeros(ownRows.size() * ownKeys.size(), constant(0));
    Values scores = emitFor(b, 0, depth.size, run, zeros, [&](Index first, Values running) {
      for (const Point &point : depth.locateRun(first, run)) {
        point.enter(loops);
        Values queries = readAlong(op.kQuery, ownRows);
        addOuterProduct(b, running, queries, readAlong(op.kKey, ownKeys));
      }
      return running;
    });
    Term factor = getFactor();
    for (auto [i, score] : llvm::enumerate(scores)) {
      const Point &key = ownKeys[i % ownKeys.size()];
      key.enter(loops);
      ownRows[i / ownKeys.size()].enter(loops);
      score = applyMask(applyRegion((term(score) * factor).get()));
      if (!key.isInside.is(true))
        score = select(term(key.isInside.get(b)), term(score), kMinusInfinity).get();
    }
    return scores;
  }

  State addKeys(Index first, const Points &ownColumns, State state) {
    Index thread = workgroup->thread;
    Points ownKeys = keys.locate(first, scoreLayout, thread, 1);
    Values scores = computeScores(ownKeys);
    auto greater = [&](Value x, Value y) -> Value { return arith::MaxNumFOp::create(b, x, y); };
    Index firstRow = scoreLayout.getStart(thread, 0) * getRowLength();
    Index corner = firstRow + scoreLayout.getStart(thread, 1);

    for (auto [row, maximum, total] : llvm::enumerate(state.maxima, state.totals)) {
      ArrayRef<Value> own = ArrayRef(scores).slice(row * ownKeys.size(), ownKeys.size());
      Value raised = workgroup->reduce(
          scoreLayout, 1, std::accumulate(own.begin(), own.end(), maximum, greater), greater);
      auto weigh = [&](Term x) { return apply<math::Exp2Op>(x - term(raised)); };
      Term kept = select(term(maximum) == term(raised), 1, weigh(term(maximum)));
      maximum = raised;
      total = (term(total) * kept).get();
      for (Value &sum :
           MutableArrayRef(state.sums).slice(row * ownColumns.size(), ownColumns.size()))
        sum = (term(sum) * kept).get();
      for (auto [score, offset] : llvm::zip_equal(own, scoreLayout.getOffsets(1))) {
        Term weight = select(term(score) == kMinusInfinity, 0, weigh(term(score)));
        total = (term(total) + weight).get();
        weights.store(corner + (static_cast<int64_t>(row) * getRowLength() + offset), weight.get());
      }
    }
    workgroup->meet();
    Index count = select(columns.size > 0, min(keys.size - first, scoreLayout.getExtent(1)), 0);
    state.sums = emitFor(b, 0, count, 1, state.sums, [&](Index key, Values sums) {
      keys.locateRun(first + key, 1).front().enter(loops);
      Values own(llvm::map_range(scoreLayout.getOffsets(0), [&](int64_t row) {
        return weights.load(firstRow + key + row * getRowLength());
      }));
      addOuterProduct(b, sums, own, readAlong(op.kValue, ownColumns));
      return sums;
    });
    workgroup->meet();
    return state;
  }

  State start(const Points &ownColumns, Condition isFirstOfRow) {
    Value zero = constant(0);
    State state = {Values(ownRows.size(), constant(kMinusInfinity)), Values(ownRows.size(), zero),
                   Values(ownRows.size() * ownColumns.size(), zero)};
    if (!op.isOnline())
      return state;
    for (auto [row, maximum, total] : llvm::zip_equal(ownRows, state.maxima, state.totals)) {
      row.enter(loops);
      maximum = loadResult(1);
      total = b.createOrFold<arith::SelectOp>(isFirstOfRow.get(b), loadResult(2), zero);
    }
    auto loadSums = [&] {
      Values sums;
      for (const Point &row : ownRows) {
        row.enter(loops);
        for (const Point &column : ownColumns) {
          column.enter(loops);
          sums.push_back(loadResult(0));
        }
      }
      return sums;
    };
    state.sums = emitIf(b, columns.size > 0, loadSums, state.sums);
    return state;
  }

  /// The scores are computed again for each block of columns.
  void emitColumns(Index first, Condition isLast) {
    Condition isFirstOfRow = equal(sumLayout.getStart(workgroup->thread, 1), 0);
    Points ownColumns = columns.locate(first, sumLayout, workgroup->thread, 1);
    size_t count = ownRows.size();
    State state =
        State::of(emitFor(b, 0, keys.size, scoreLayout.getExtent(1),
                          start(ownColumns, isFirstOfRow).flatten(),
                          [&](Index key, ValueRange before) {
                            return addKeys(key, ownColumns, State::of(before, count)).flatten();
                          }),
                  count);
    for (Value &total : state.totals)
      total =
          workgroup->reduce(sumLayout, 1, total, [&](Value x, Value y) { return add(b, x, y); });
    // Others may still be reading what is about to be replaced.
    if (op.isOnline())
      workgroup->meet();

    forEachInside(b, ownRows, [&](size_t row) {
      ownRows[row].enter(loops);
      emitIf(b, columns.size > 0, [&] {
        forEachInside(b, ownColumns, [&](size_t column) {
          ownColumns[column].enter(loops);
          Term sum = term(state.sums[row * ownColumns.size() + column]);
          if (!op.isOnline())
            sum = select(isDivided(state.totals[row]), sum / term(state.totals[row]), 0);
          storeResult(0, sum.get());
        });
      });
      emitIf(b, op.isOnline() ? isLast & isFirstOfRow : false, [&] {
        storeResult(1, state.maxima[row]);
        storeResult(2, state.totals[row]);
      });
    });
  }

  /// As [row, key] and [row, column]. A thread has the same rows in both.
  TileLayout scoreLayout;
  TileLayout sumLayout;

  Workgroup *workgroup = nullptr;
  Shared weights;
  Points ownRows;
};

} // namespace

void expand(Evaluator &evaluator, sw::KernelOp kernel, sw::GpuAttentionAttr schedule) {
  GpuAttentionEmitter(evaluator, cast<sw::AttentionOp>(getRootOp(kernel)), schedule).run();
}

} // namespace stepwell
