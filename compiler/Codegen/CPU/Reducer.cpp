#include "compiler/Codegen/CPU/Reducer.h"

#include "compiler/Codegen/Common/Body.h"
#include "compiler/Codegen/Common/Combiner.h"
#include "compiler/Codegen/Common/Memory.h"
#include "compiler/Dialect/Generic.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace stepwell {

/// A window is unrolled while its code stays this small, so that neighbours share their loads.
constexpr int64_t kMostUnrolledCost = 100;
/// The same for each of several rows that share their loops: 3 by 3, or one line of a larger one.
constexpr int64_t kMostSharedUnrolledCost = 40;

/// A row is kept if computing it costs this much, and it is not known to be longer than L2.
constexpr int64_t kLeastKeptCost = 12;
constexpr int64_t kLongestKeptRow = 64 << 10;

/// In elements: a reduction that is unlikely to be in a cache, and a run that is worth two streams.
constexpr int64_t kLargeReduction = 2 << 20;
constexpr int64_t kShortestSplitRun = 2048;

static SmallVector<Index> pick(ArrayRef<Index> sizes, ArrayRef<int64_t> group) {
  return llvm::map_to_vector(group, [&](int64_t loop) { return sizes[loop]; });
}

/// The cost of one iteration of `op`, with all that is fused into it.
static int64_t estimateFusedCost(Operation *op) {
  SetVector<Operation *> ops;
  ops.insert(op);
  int64_t cost = 1;
  for (size_t i = 0; i < ops.size(); ++i) {
    cost += estimateCost(ops[i]);
    for (Value operand : ops[i]->getOperands())
      if (isa<TensorType>(operand.getType()) && !isReduction(operand.getDefiningOp()))
        ops.insert(operand.getDefiningOp());
  }
  return cost;
}

Reducer::Reducer(Evaluator &evaluator, sw::KernelOp kernel, int64_t lanes)
    : evaluator(evaluator), b(evaluator.b), ownLanes(lanes) {
  StreamAnalysis analysis;
  for (auto op : kernel.getOps<linalg::GenericOp>()) {
    if (!isReduction(op))
      continue;
    plans[op] = planReduction(op, analysis);
    Index count = product(pick(evaluator.getLoopSizes(op), getReducedLoops(op)));
    for (OpOperand *input : op.getDpsInputOperands()) {
      auto producer = input->get().getDefiningOp<linalg::GenericOp>();
      AffineMap map = op.getMatchingIndexingMap(input);
      if (producer && !input->get().hasOneUse() && !isReduction(producer) &&
          estimateCost(producer) >= kLeastKeptCost && isIndexedPlainly(*input) &&
          llvm::all_of(getReducedLoops(op),
                       [&](int64_t loop) { return map.isFunctionOfDim(loop); }) &&
          !(count > kLongestKeptRow).is(true))
        keptRows.insert({input->get(), {input, count}});
    }
  }
}

SmallVector<Reducer::Range> Reducer::getRanges(linalg::GenericOp op) {
  return llvm::map_to_vector(plans.at(op).groups, [&](const Loops &group) {
    return Range{group, 0, product(pick(evaluator.getLoopSizes(op), group))};
  });
}

void Reducer::enter(linalg::GenericOp op, Position &loops, const Range &range,
                    const Coordinate &flat, int64_t lanes) {
  Position inner = evaluator.math.split(flat, pick(evaluator.getLoopSizes(op), range.group), lanes);
  for (auto [loop, coordinate] : llvm::zip_equal(range.group, inner))
    loops[loop] = coordinate;
}

Values Reducer::runInOrder(linalg::GenericOp op, std::vector<Position> rows, ArrayRef<Range> ranges,
                           Values running, Lanes lanes) {
  if (ranges.empty()) {
    Values after;
    for (const Position &loops : rows) {
      Values arguments = evaluator.evaluateInputs(op, loops, lanes);
      llvm::append_range(arguments, ArrayRef(running).slice(after.size(), op->getNumResults()));
      for (Value value : runBody(evaluator, op, loops, arguments, lanes))
        after.push_back(spread(b, value, lanes.count));
    }
    return after;
  }
  const Range &range = ranges.front();
  auto step = [&](Index i, ValueRange before) {
    for (Position &loops : rows)
      enter(op, loops, range, i, 1);
    return runInOrder(op, rows, ranges.drop_front(), before, lanes);
  };
  Index cost = estimateFusedCost(op);
  for (const Range &inner : ranges)
    cost = min(cost, kMostUnrolledCost + 1) * min(inner.end - inner.begin, kMostUnrolledCost + 1);
  if (!(cost <= (rows.size() > 1 ? kMostSharedUnrolledCost : kMostUnrolledCost)).is(true))
    return emitFor(b, range.begin, range.end, 1, running, step);
  for (int64_t i : llvm::seq(*(range.end - range.begin).known()))
    running = step(range.begin + i, running);
  return running;
}

Values Reducer::runOnOwnLanes(linalg::GenericOp op, Position loops, ArrayRef<Range> ranges,
                              Values running) {
  const Range &last = ranges.back();
  Index whole = product(pick(evaluator.getLoopSizes(op), last.group));
  int64_t width = std::min<int64_t>(ownLanes, llvm::PowerOf2Ceil(std::clamp<int64_t>(
                                                  whole.known().value_or(ownLanes), 2, ownLanes)));
  SmallVector<Operation *> combiners = getCombiners(op);
  Values state;
  SmallVector<size_t> starts = {0};
  for (Operation *combiner : combiners) {
    state.append(Combiner{b, combiner}.start(width));
    starts.push_back(state.size());
  }
  auto getOwn = [&](MutableArrayRef<Value> all, size_t i) {
    return all.slice(starts[i], starts[i + 1] - starts[i]);
  };

  Condition isLarge = Condition(estimateFusedCost(op) < kLeastKeptCost) &
                      (product(evaluator.getLoopSizes(op)) >= kLargeReduction);
  SmallVector<KeptRow *> kept;
  for (KeptRow &row : llvm::make_second_range(keptRows)) {
    if (row.use->getOwner() == op && row.scratch.buffer && !isStaged(op)) {
      row.position = evaluator.getPosition(*row.use, loops, 1);
      row.block = nullptr;
      kept.push_back(&row);
    }
  }
  auto addVector = [&](Index first, int64_t multiple, Lanes lanes, Values after) {
    enter(op, loops, last, {first, lanes.count > 1 ? 1 : 0, multiple}, lanes.count);
    Values arguments = evaluator.evaluateInputs(op, loops, lanes);
    for (KeptRow *row : kept)
      if (Value value = arguments[row->use->getOperandNumber()])
        storeAt(
            evaluator.math, b, value, row->scratch,
            locateInRow(*row, evaluator.getPosition(*row->use, loops, lanes.count), lanes.count),
            lanes);
    arguments.append(combiners.size(), nullptr);
    for (auto [i, value] :
         llvm::enumerate(runBody(evaluator, op, loops, arguments, lanes, combiners)))
      Combiner{b, combiners[i]}.add(getOwn(after, i), value, lanes);
    return after;
  };
  std::function<Values(ArrayRef<Range>, Values)> walk = [&](ArrayRef<Range> rest, Values before) {
    if (rest.size() > 1)
      return emitFor(b, rest.front().begin, rest.front().end, 1, before,
                     [&](Index i, ValueRange inner) {
                       enter(op, loops, rest.front(), i, 1);
                       return walk(rest.drop_front(), inner);
                     });
    // Each range starts at a multiple of any width.
    Index tail = roundDown(last.end, width);
    // Memory is faster when it is read in two places at once.
    Index length = tail - last.begin;
    Index half = select(isLarge & (length >= kShortestSplitRun), roundDown(length / 2, width), 0);
    Index middle = last.begin + half;
    if (!half.is(0))
      before = emitFor(b, last.begin, middle, width, before, [&](Index i, ValueRange inner) {
        return addVector(i + half, width, {width}, addVector(i, width, {width}, inner));
      });
    Values after = emitFor(b, middle + half, tail, width, before, [&](Index i, ValueRange inner) {
      return addVector(i, width, {width}, inner);
    });
    if (std::optional<int64_t> left = (whole % width).known())
      return *left == 0
                 ? after
                 : emitIf(
                       b, tail < last.end,
                       [&] { return addVector(whole - *left, width, {*left}, after); }, after);
    int64_t narrow = std::min(width, kTailLanes);
    return emitFor(b, tail, last.end, narrow, after, [&](Index i, ValueRange inner) {
      return addVector(i, narrow, {narrow, createMask(b, narrow, 0, last.end - i)}, inner);
    });
  };
  state = walk(ranges, state);
  for (KeptRow *row : kept)
    if (op.payloadUsesValueFromOperand(row->use))
      row->block = b.getInsertionBlock();

  for (auto [i, value] : llvm::enumerate(running)) {
    Combiner combiner = {b, combiners[i]};
    value = combiner.combine(value, combiner.finish(getOwn(state, i)));
  }
  return running;
}

void Reducer::hoistInputs(linalg::GenericOp op, ArrayRef<Coordinate> loops, Lanes lanes) {
  for (OpOperand *input : op.getDpsInputOperands())
    if (!op.isScalar(input) && op.payloadUsesValueFromOperand(input))
      evaluator.hoist(input->get(), evaluator.getPosition(*input, loops, lanes.count), lanes);
}

Values Reducer::reduceTogether(linalg::GenericOp op, ArrayRef<Position> rows, ValueRange initial,
                               Lanes lanes) {
  if (isStaged(op) || lanes.count == 1)
    return {};
  for (const Position &loops : rows)
    hoistInputs(op, loops, lanes);
  Values running(llvm::map_range(initial, [&](Value x) { return spread(b, x, lanes.count); }));
  // As written, a window's last loop is the one along which neighbours share their loads.
  SmallVector<Range> ranges = getRanges(op);
  llvm::sort(ranges, [](const Range &x, const Range &y) { return x.group < y.group; });
  return runInOrder(op, rows.vec(), ranges, running, lanes);
}

Values Reducer::run(linalg::GenericOp op, ArrayRef<Coordinate> loops, ArrayRef<Range> ranges,
                    Values running, Lanes lanes, bool isAligned) {
  hoistInputs(op, loops, lanes);
  if (isAligned && lanes.count == 1 && ownLanes > 1 && plans.at(op).isVectorizable)
    return runOnOwnLanes(op, Position(loops), ranges, running);
  for (Value &value : running)
    value = spread(b, value, lanes.count);
  return runInOrder(op, {Position(loops)}, ranges, running, lanes);
}

Values Reducer::reduce(linalg::GenericOp op, ArrayRef<Coordinate> loops, ValueRange initial,
                       Lanes lanes) {
  if (!isStaged(op))
    return run(op, loops, getRanges(op), initial, lanes, /*isAligned=*/true);
  const Stage &stage = stages.at(op);
  Values running(llvm::map_range(initial, [&](Value x) { return spread(b, x, lanes.count); }));
  return emitFor(b, 0, stage.parts, 1, running, [&](Index part, ValueRange before) {
    Coordinate offset = locatePart(op, part, loops, lanes.count);
    Values after;
    for (auto [combiner, value, scratch] : llvm::zip_equal(getCombiners(op), before, stage.results))
      after.push_back(Combiner{b, combiner}.combine(
          value, spread(b, loadAt(evaluator.math, b, scratch, offset, lanes), lanes.count)));
    return after;
  });
}

/// The group of a staged reduction that is cut into parts.
static size_t getCutGroup(linalg::GenericOp op, ArrayRef<Loops> groups) {
  SmallVector<int64_t> sizes = estimateLoopSizes(op);
  return llvm::max_element(groups,
                           [&](const Loops &x, const Loops &y) {
                             return getGroupSize(x, sizes) < getGroupSize(y, sizes);
                           }) -
         groups.begin();
}

Index Reducer::getStagedLength(linalg::GenericOp op) {
  return getRanges(op)[getCutGroup(op, plans.at(op).groups)].end;
}

void Reducer::stage(linalg::GenericOp op, const Split &parts) {
  Stage &stage = stages[op] = {parts.parts, (parts.unit % ownLanes).is(0)};
  for (Value result : op.getResults())
    stage.results.push_back(allocateScratch(b, getElementTypeOrSelf(result),
                                            parts.parts * product(evaluator.getSizes(result))));
}

Coordinate Reducer::locatePart(linalg::GenericOp op, Index part, ArrayRef<Coordinate> loops,
                               int64_t lanes) {
  ArrayRef<Index> sizes = evaluator.getSizes(op.getResult(0));
  Position position = evaluator.getPosition(*op.getDpsInitOperand(0), loops, lanes);
  return evaluator.math.add(evaluator.math.flatten(position, sizes, lanes), part * product(sizes),
                            lanes);
}

void Reducer::addToPart(linalg::GenericOp op, Index part, Condition starts, Index begin, Index end,
                        ArrayRef<Coordinate> position, Lanes lanes) {
  Position loops = evaluator.getLoops(*op.getDpsInitOperand(0), position);
  Coordinate offset = locatePart(op, part, loops, lanes.count);
  ArrayRef<Address> scratch = stages.at(op).results;
  Values neutral(llvm::map_range(getCombiners(op), [&](Operation *combiner) {
    return spread(b, Combiner{b, combiner}.getNeutral(), lanes.count);
  }));
  auto resume = [&] {
    return Values(llvm::map_range(scratch, [&](Address base) {
      return spread(b, loadAt(evaluator.math, b, base, offset, lanes), lanes.count);
    }));
  };
  SmallVector<Range> ranges = getRanges(op);
  Range &cut = ranges[getCutGroup(op, plans.at(op).groups)];
  cut = {cut.group, begin, end};
  Values sums =
      run(op, loops, ranges, emitIf(b, ~starts, resume, neutral), lanes, stages.at(op).isAligned);
  for (auto [sum, base] : llvm::zip_equal(sums, scratch))
    storeAt(evaluator.math, b, sum, base, offset, lanes);
}

void Reducer::mergeParts(linalg::GenericOp op) {
  Stage &stage = stages[op];
  Index count = product(evaluator.getSizes(op.getResult(0)));
  emitFor(b, 1, stage.parts, 1, [&](Index part) {
    emitFor(b, 0, count, kTailLanes, [&](Index first) {
      Lanes lanes = {kTailLanes, createMask(b, kTailLanes, 0, count - first)};
      Coordinate offset(first, 1);
      for (auto [combiner, scratch] : llvm::zip_equal(getCombiners(op), stage.results)) {
        Value before = loadAt(evaluator.math, b, scratch, offset, lanes);
        Value own = loadAt(evaluator.math, b, scratch + part * count, offset, lanes);
        storeAt(evaluator.math, b, Combiner{b, combiner}.combine(before, own), scratch, offset,
                lanes);
      }
    });
  });
  stage.parts = min(stage.parts, 1);
}

void Reducer::allocateKeptRows() {
  for (auto &[tensor, row] : keptRows)
    row.scratch = isStaged(row.use->getOwner())
                      ? Address()
                      : allocateScratch(b, getElementTypeOrSelf(tensor), row.count);
}

Coordinate Reducer::locateInRow(const KeptRow &row, ArrayRef<Coordinate> position, int64_t lanes) {
  SmallVector<Index> sizes(evaluator.getSizes(row.use->get()));
  for (auto [size, coordinate] : llvm::zip_equal(sizes, row.position))
    if (coordinate.isKnown())
      size = 1;
  return evaluator.math.flatten(position, sizes, lanes);
}

Value Reducer::readKeptRow(Value tensor, ArrayRef<Coordinate> position, Lanes lanes) {
  const auto *found = keptRows.find(tensor);
  if (found == keptRows.end() || !found->second.block || !isInScope(b, found->second.block))
    return nullptr;
  const KeptRow &row = found->second;
  for (auto [kept, wanted] : llvm::zip_equal(row.position, position))
    if (kept.isKnown() && !kept.isSameAs(wanted))
      return nullptr;
  return loadAt(evaluator.math, b, row.scratch, locateInRow(row, position, lanes.count), lanes);
}

} // namespace stepwell
