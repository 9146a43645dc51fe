// Carries out the loop schedule, which fits any kernel. For a softmax, each team does this:
//
//   m = max(x[row, member], x[row, member + team], ...), combined across the team
//   s = likewise, the sum of exp(x - m)
//   for (j = member; j < n; j += team)  y[row, j] = exp(x[row, j] - m) / s

#include "compiler/Codegen/Common/Body.h"
#include "compiler/Codegen/Common/Combiner.h"
#include "compiler/Codegen/Common/Memory.h"
#include "compiler/Codegen/GPU/Expand.h"
#include "compiler/Dialect/Generic.h"
#include "compiler/Narrow/Bits.h"
#include "compiler/Schedule/Gpu.h"
#include "compiler/Schedule/Streams.h"

#include "llvm/Support/SaveAndRestore.h"

namespace stepwell {
namespace {

struct Team {
  Workgroup &workgroup;
  /// Teams along dimension 0, and their members along 1.
  TileLayout layout;
  Index member;
  /// The one block in which all threads of the workgroup are in step.
  Block *block;
};

class GpuLoopEmitter : public Reductions {
public:
  GpuLoopEmitter(Evaluator &evaluator, sw::GpuLoopsAttr schedule)
      : evaluator(evaluator), b(evaluator.b), math(evaluator.math), schedule(schedule) {}

  void emitResults(Value tensor) {
    ArrayRef<Index> sizes = evaluator.getSizes(tensor);
    FlatLoops rows(math, schedule.getRows(), sizes);
    FlatLoops inner(math, listOthers(std::ssize(sizes), schedule.getRows()), sizes);
    Position position(sizes.size(), Coordinate::unknown());
    auto store = [&](const Points &points) {
      for (const Point &point : points) {
        point.enter(position);
        evaluator.storeResults(position, {});
      }
    };

    if (schedule.getTeam() == 1 && inner.size.is(1)) {
      inner.locateRun(0, 1).front().enter(position);
      int64_t run = rows.limitRun(schedule.getRun());
      return launchEach(b, rows.size / run, schedule.getThreads(),
                        [&](Index item) { store(rows.locateRun(item * run, run)); });
    }

    int64_t run = inner.limitRun(schedule.getRun());
    int64_t step = schedule.getTeam() * run;
    // Once a reduction is in parts, several teams can afford to finish it for one long row.
    Index slices = clamp(inner.size / (kLeastSteps * step), 1, schedule.getParts());
    slices = min(slices, max(kMostItems / max(rows.size, 1), 1));
    Index stride = slices * step;
    launchTeams(select(inner.size > 0, rows.size * slices, 0), [&](Index item, Condition isInside) {
      SmallVector<Index> at = delinearize(item, {rows.size, slices});
      rows.locateRun(at[0], 1).front().enter(position);
      evaluator.hoist(tensor, position, {});
      emitIf(b, isInside, [&] {
        emitFor(b, at[1] * step + team->member * run, inner.size, stride,
                [&](Index first) { store(inner.locateRun(first, run)); });
      });
    });
  }

  /// Leaves each part's result in scratch. How many there are depends only on the sizes.
  void emitParts(linalg::GenericOp op) {
    ArrayRef<Index> sizes = evaluator.getSizes(op.getResult(0));
    FlatLoops results(math, listOthers(std::ssize(sizes), {}), sizes);
    FlatLoops reduced = getReduced(op);
    int64_t step = schedule.getTeam() * reduced.limitRun(schedule.getRun());
    parts = clamp(min(reduced.size / (kLeastSteps * step), kMostItems / max(results.size, 1)), 1,
                  schedule.getParts());
    Index length = roundUp(ceilDiv(reduced.size, parts), step);
    // Whole words, whatever the type.
    for (Value result : op.getResults())
      scratch.push_back(
          allocateScratch(b, getElementTypeOrSelf(result), roundUp(parts * results.size, 32)));

    launchTeams(parts * results.size, [&](Index item, Condition isInside) {
      SmallVector<Index> at = delinearize(item, {parts, results.size});
      Position position(sizes.size());
      results.locateRun(at[1], 1).front().enter(position);
      Position loops = evaluator.getLoops(*op.getDpsInitOperand(0), position);
      Index begin = at[0] * length;
      Values sums = reduceRange(op, loops, begin, min(begin + length, reduced.size), team);
      emitIf(b, isInside & equal(team->member, 0), [&] {
        for (auto [sum, base] : llvm::zip_equal(sums, scratch))
          storeAt(math, b, sum, base, item, {});
      });
    });
    staged = op;
  }

  /// An op whose iterations may meet in a result, or miss some of it, runs as it is written. Only
  /// the loops that keep its iterations apart in every result are spread over threads.
  void emitInOrder(linalg::GenericOp op) {
    ArrayRef<Index> sizes = evaluator.getLoopSizes(op);
    auto apart = llvm::filter_to_vector(llvm::seq<int64_t>(op.getNumLoops()), [&](int64_t loop) {
      return llvm::all_of(op.getDpsInitsMutable(), [&](OpOperand &init) {
        return llvm::is_contained(op.getMatchingIndexingMap(&init).getResults(),
                                  b.getAffineDimExpr(loop));
      });
    });
    FlatLoops spread(math, apart, sizes);
    Position loops(sizes.size());
    launchEach(b, spread.size, schedule.getThreads(), [&](Index item) {
      spread.locateRun(item, 1).front().enter(loops);
      walk(listOthers(op.getNumLoops(), {apart}), sizes, 1, loops, {}, [&](ValueRange) {
        runIteration(evaluator, op, loops);
        return Values();
      });
    });
  }

  bool isStaged(Operation *op) const override { return op == staged; }

  Values reduce(linalg::GenericOp op, ArrayRef<Coordinate> outer, ValueRange initial,
                Lanes) override {
    SmallVector<Operation *> combiners = getCombiners(op);
    bool hasTeam = team && schedule.getTeam() > 1 && b.getInsertionBlock() == team->block;
    bool isShared = hasTeam && !combiners.empty();
    Position loops(outer);
    if (!isShared && !isStaged(op)) {
      hoistInputs(op, loops);
      if (hasTeam && isSearch(op))
        return search(op, loops, initial);
      return walk(getReducedLoops(op), evaluator.getLoopSizes(op), schedule.getRun(), loops,
                  initial, [&](ValueRange running) { return takeStep(op, loops, running); });
    }
    const Team *sharers = isShared ? team : nullptr;
    Values sums = isStaged(op) ? reduceParts(op, loops, sharers)
                               : reduceRange(op, loops, 0, getReduced(op).size, sharers);
    for (auto [combiner, start, sum] : llvm::zip_equal(combiners, initial, sums))
      sum = Combiner{b, combiner}.combine(start, sum);
    return sums;
  }

private:
  /// What makes a part or a slice worth its launch, and what keeps their number within bounds.
  static constexpr int64_t kLeastSteps = 16;
  static constexpr int64_t kMostItems = 64 << 10;

  /// A team past the last item repeats that one, since it must reach the barriers.
  void launchTeams(Index items, function_ref<void(Index, Condition)> body) {
    int64_t size = schedule.getTeam();
    int64_t teams = schedule.getThreads() / size;
    while (items.known() && teams > 1 && teams / 2 >= *items.known())
      teams /= 2;
    bool isWhole = (items % teams).is(0);
    Index last = items - 1;
    Workgroup::launch(b, ceilDiv(items, teams), teams * size, [&](Workgroup &workgroup) {
      Team own = {workgroup, TileLayout::spread({teams, size}, {teams, size}, {1, 1},
                                                schedule.getInterleaved() ? 0 : 1)};
      own.member = own.layout.getStart(workgroup.thread, 1);
      own.block = b.getInsertionBlock();
      llvm::SaveAndRestore<const Team *> within(team, &own);
      Index item = workgroup.number * teams + own.layout.getStart(workgroup.thread, 0);
      body(isWhole ? item : min(item, last), isWhole ? true : item <= last);
    });
  }

  /// Nests `order`, whose last loop is unrolled by up to `run`.
  Values walk(ArrayRef<int64_t> order, ArrayRef<Index> sizes, int64_t run, Position &loops,
              ValueRange state, function_ref<Values(ValueRange)> body) {
    if (order.empty())
      return body(state);
    FlatLoops loop(math, order.front(), sizes);
    int64_t step = order.size() == 1 ? loop.limitRun(run) : 1;
    return emitFor(b, 0, loop.size, step, state, [&](Index first, Values running) {
      for (const Point &point : loop.locateRun(first, step)) {
        point.enter(loops);
        running = walk(order.drop_front(), sizes, run, loops, running, body);
      }
      return running;
    });
  }

  FlatLoops getReduced(linalg::GenericOp op) {
    return {math, getReducedLoops(op), evaluator.getLoopSizes(op)};
  }

  void hoistInputs(linalg::GenericOp op, ArrayRef<Coordinate> loops) {
    for (OpOperand *input : op.getDpsInputOperands())
      if (!op.isScalar(input) && op.payloadUsesValueFromOperand(input))
        evaluator.hoist(input->get(), evaluator.getPosition(*input, loops, 1), {});
  }

  Values takeStep(linalg::GenericOp op, ArrayRef<Coordinate> loops, ValueRange running) {
    Values arguments = evaluator.evaluateInputs(op, loops, {});
    llvm::append_range(arguments, running);
    return runBody(evaluator, op, loops, arguments, {});
  }

  /// A choice is judged by its condition, since what it keeps may be undefined.
  Bits mayDiffer(Value before, Value after) {
    auto choice = after.getDefiningOp<arith::SelectOp>();
    if (choice && llvm::is_contained({choice.getTrueValue(), choice.getFalseValue()}, before))
      return Bits(b, choice.getCondition()) ^ int { choice.getTrueValue() == before };
    return Bits(b, before).is(Bits(b, after)) ^ 1;
  }

  /// Each member tries one step of a block on the results so far. If none would change them, the
  /// block is skipped. Otherwise every member runs all of it, in order.
  Values search(linalg::GenericOp op, Position &loops, ValueRange initial) {
    FlatLoops reduced = getReduced(op);
    auto stepAt = [&](Index number, ValueRange running) {
      reduced.locateRun(number, 1).front().enter(loops);
      return takeStep(op, loops, running);
    };
    return emitFor(b, 0, reduced.size, schedule.getTeam(), initial,
                   [&](Index first, ValueRange best) {
                     Index end = min(first + schedule.getTeam(), reduced.size);
                     Bits finds(b, arith::ConstantIntOp::create(b, 0, 32));
                     for (auto [before, after] :
                          llvm::zip_equal(best, stepAt(min(first + team->member, end - 1), best)))
                       finds = finds | mayDiffer(before, after).resize(32);
                     Value any = team->workgroup.reduce(
                         team->layout, 1, finds,
                         [&](Value x, Value y) -> Value { return Bits(b, x) | Bits(b, y); });
                     return emitIf(
                         b, ~Condition(b, Value(Bits(b, any).is(0))),
                         [&] { return emitFor(b, first, end, 1, best, stepAt); }, best);
                   });
  }

  /// Combines what `visit` passes on for each run from `begin` to `end`. `sharers` may be null.
  using Add = function_ref<void(ValueRange)>;
  Values accumulate(linalg::GenericOp op, Index begin, Index end, int64_t run, const Team *sharers,
                    function_ref<void(Index, Add)> visit) {
    auto combiners =
        llvm::map_to_vector(getCombiners(op), [&](Operation *step) { return Combiner{b, step}; });
    Values sums(llvm::map_range(combiners, std::mem_fn(&Combiner::getNeutral)));
    sums =
        emitFor(b, sharers ? begin + sharers->member * run : begin, end,
                sharers ? schedule.getTeam() * run : run, sums, [&](Index first, Values running) {
                  visit(first, [&](ValueRange values) {
                    for (auto [combiner, sum, value] : llvm::zip_equal(combiners, running, values))
                      sum = combiner.combine(sum, value);
                  });
                  return running;
                });
    for (auto [combiner, sum] : llvm::zip_equal(combiners, sums))
      if (sharers)
        sum = sharers->workgroup.reduce(sharers->layout, 1, sum,
                                        std::bind_front(&Combiner::combine, combiner));
    return sums;
  }

  Values reduceRange(linalg::GenericOp op, Position loops, Index begin, Index end,
                     const Team *sharers) {
    hoistInputs(op, loops);
    FlatLoops reduced = getReduced(op);
    int64_t run = reduced.limitRun(schedule.getRun());
    return accumulate(op, begin, end, run, sharers, [&](Index first, Add add) {
      for (const Point &point : reduced.locateRun(first, run)) {
        point.enter(loops);
        Values arguments = evaluator.evaluateInputs(op, loops, {});
        arguments.append(op.getNumResults(), nullptr);
        add(runBody(evaluator, op, loops, arguments, {}, getCombiners(op)));
      }
    });
  }

  Values reduceParts(linalg::GenericOp op, ArrayRef<Coordinate> loops, const Team *sharers) {
    ArrayRef<Index> sizes = evaluator.getSizes(op.getResult(0));
    Coordinate element =
        math.flatten(evaluator.getPosition(*op.getDpsInitOperand(0), loops, 1), sizes, 1);
    return accumulate(op, 0, parts, 1, sharers, [&](Index part, Add add) {
      Coordinate offset = math.add(element, part * product(sizes), 1);
      add(llvm::map_to_vector(scratch,
                              [&](Address base) { return loadAt(math, b, base, offset, {}); }));
    });
  }

  Evaluator &evaluator;
  Emitter &b;
  CoordinateMath &math;
  sw::GpuLoopsAttr schedule;
  const Team *team = nullptr;

  Operation *staged = nullptr;
  Index parts;
  SmallVector<Address> scratch;
};

} // namespace

void expand(Evaluator &evaluator, sw::KernelOp kernel, sw::GpuLoopsAttr schedule) {
  GpuLoopEmitter emitter(evaluator, schedule);
  llvm::SaveAndRestore<Reductions *> with(evaluator.reducer, &emitter);
  Operation *root = getRootOp(kernel);
  if (isa<linalg::GenericOp>(root) && updatesInMemory(root))
    return emitter.emitInOrder(cast<linalg::GenericOp>(root));
  if (schedule.getParts() > 1)
    emitter.emitParts(cast<linalg::GenericOp>(getMainOp(kernel)));
  emitter.emitResults(getWalkedTensor(root));
}

} // namespace stepwell
