// The `scf` dialect.

#include "compiler/Input/Iree/IreeOps.h"
#include "simulator/Interpreter/Iterations.h"
#include "simulator/Ops/Loop.h"
#include "simulator/Ops/MappedLoop.h"
#include "simulator/Ops/Ops.h"
#include "simulator/Ops/Slice.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace stepwell::sim {

static int64_t countTrips(__int128 lower, __int128 upper, __int128 step) {
  if (step <= 0)
    illegal("the step is " + Twine(static_cast<int64_t>(step)) + ", which is not positive");
  if (upper <= lower)
    return 0;
  uint64_t trips = static_cast<uint64_t>(upper - lower - 1) / static_cast<uint64_t>(step);
  return static_cast<int64_t>(std::min<uint64_t>(trips, INT64_MAX - 1)) + 1;
}

static void translateFor(Translator &t, scf::ForOp op) {
  t.emit([loop = CountedLoop(t, op, op.getInitArgs()), lower = t.index(op.getLowerBound()),
          upper = t.index(op.getUpperBound()), step = t.index(op.getStep()),
          isUnsigned = op.getUnsignedCmp()](Frame &f) {
    auto get = [&](IndexSlot slot) -> __int128 {
      if (isUnsigned)
        return static_cast<uint64_t>(f[slot]) << slot.unusedBits >> slot.unusedBits;
      return f[slot];
    };
    loop(f, f[lower], f[step], countTrips(get(lower), get(upper), get(step)));
  });
}

namespace {

/// A block, and where its terminator's operands go.
struct Arm {
  Arm() = default;
  Arm(Translator &t, Block &block, ValueRange results)
      : code(t.block(block)), yield(t.moves(block.getTerminator()->getOperands(), results)) {}
  void operator()(Frame &frame) const {
    code(frame);
    yield(frame);
  }

  Code code;
  Moves yield;
};

/// The bounds and the counters of a parallel loop.
class Grid {
public:
  Grid(Translator &t, LoopLikeOpInterface loop)
      : lower(t.indices(*loop.getLoopLowerBounds())), upper(t.indices(*loop.getLoopUpperBounds())),
        steps(t.indices(*loop.getLoopSteps())), counters(t.slots(*loop.getLoopInductionVars())),
        mapped(loop) {}

  void run(Frame &frame, bool maySample, function_ref<void(Frame &)> body) const {
    Sizes first = frame[lower];
    Sizes step = frame[steps];
    Sizes counts;
    for (size_t i = 0; i < first.size(); ++i)
      counts.push_back(countTrips(first[i], frame[upper[i]], step[i]));
    auto iterate = [&](Frame &own, ArrayRef<int64_t> point) {
      for (size_t i = 0; i < point.size(); ++i)
        own.setIndex(counters[i].cells, first[i] + point[i] * step[i]);
      body(own);
    };
    if (!mapped.run(frame, counts, iterate))
      runInParallel(frame.machine, counts, "iteration", std::bind_front(iterate, std::ref(frame)),
                    maySample);
  }

private:
  IndexSlots lower;
  IndexSlots upper;
  IndexSlots steps;
  SmallVector<Slot> counters;
  MappedLoop mapped;
};

} // namespace

static void translateWhile(Translator &t, scf::WhileOp op) {
  scf::ConditionOp test = op.getConditionOp();
  t.emitMoves(op.getInits(), op.getBeforeArguments());
  t.emit([before = t.block(*op.getBeforeBody()), condition = t.cells(test.getCondition()),
          goOn = t.moves(test.getArgs(), op.getAfterArguments()),
          after = Arm(t, *op.getAfterBody(), op.getBeforeArguments()),
          leave = t.moves(test.getArgs(), op.getResults())](Frame &f) {
    TripCounter trips(f.machine.thread);
    for (before(f); f.test(condition); before(f)) {
      trips.advance();
      goOn(f);
      after(f);
    }
    leave(f);
  });
}

static void translateSwitch(Translator &t, scf::IndexSwitchOp op) {
  std::vector<Arm> arms;
  for (Region &region : op.getCaseRegions())
    arms.emplace_back(t, region.front(), op.getResults());
  arms.emplace_back(t, op.getDefaultBlock(), op.getResults());
  t.emit(
      [arms = std::move(arms), cases = op.getCases(), selector = t.cells(op.getArg())](Frame &f) {
        f.test(selector);
        arms[llvm::find(cases, static_cast<int64_t>(f[selector]->bits)) - cases.begin()](f);
      });
}

/// Every iteration reads the shared outputs as they were, and inserts into a copy of them.
static void translateForall(Translator &t, scf::ForallOp op) {
  SmallVector<Slot> shared = t.slots(op.getRegionOutArgs());
  SmallVector<Slot> results = t.slots(op.getResults());
  std::vector<Code> inserts;
  for (Operation &insert : op.getTerminator().getYieldingOps())
    inserts.push_back(t.single(&insert));
  t.emit([grid = Grid(t, op), outputs = t.slots(op.getOutputs()), shared, results,
          body = t.block(*op.getBody()), inserts = std::move(inserts)](Frame &f) {
    for (auto [output, result] : llvm::zip_equal(outputs, results))
      f[result.array] = f[output.array].clone();
    grid.run(f, /*maySample=*/true, [&](Frame &own) {
      for (auto [output, argument] : llvm::zip_equal(outputs, shared))
        own[argument.array] = own[output.array];
      body(own);
      for (const Code &insert : inserts)
        insert(own);
    });
  });
}

/// Writes those elements of `changed` that differ from `original`'s. They are few.
static void copyChanges(const Array &original, const Array &changed, const Array &to) {
  constexpr int64_t kRun = 256;
  Array before = original.clone();
  Array after = changed.clone();
  int64_t width = to.element.cells;
  std::vector<Cell> old(kRun * width);
  std::vector<Cell> now(kRun * width);
  for (int64_t first = 0, count = to.count(); first < count; first += kRun) {
    int64_t length = std::min(kRun, count - first);
    auto isSame = [&, at = to.element.bytesFor(first)](uint8_t *Buffer::*part) {
      return std::memcmp((*before.buffer).*part + at, (*after.buffer).*part + at,
                         to.element.bytesFor(length)) == 0;
    };
    if (isSame(&Buffer::bytes) && isSame(&Buffer::undefined))
      continue;
    before.read(first, 1, length, old.data());
    after.read(first, 1, length, now.data());
    for (int64_t i = 0; i < length; ++i)
      if (std::memcmp(&old[i * width], &now[i * width], width * sizeof(Cell)) != 0)
        to.store(delinearize(first + i, to.sizes), &now[i * width]);
  }
}

static void translateParallelInsert(Translator &t, tensor::ParallelInsertSliceOp op) {
  auto destination = dyn_cast<BlockArgument>(op.getDest());
  auto loop =
      destination ? dyn_cast<scf::ForallOp>(destination.getOwner()->getParentOp()) : nullptr;
  if (!loop)
    unsupported("it must insert into a shared output of an 'scf.forall'");
  // IREE tiles a scatter by having each iteration insert the whole tensor, and relies on
  // bufferization to leave only the scattered writes.
  bool scatters =
      loop.walk([](iree::MapStoreOp) { return WalkResult::interrupt(); }).wasInterrupted();
  OpOperand *output = loop.getTiedOpOperand(destination);
  t.emit([from = t.array(op.getSource()), slice = Slice(t, op, op.getDroppedDims()), scatters,
          original = t.array(output->get()), to = t.array(loop.getTiedOpResult(output))](Frame &f) {
    Array part = slice.of(f, f[to]);
    if (!scatters || part.sizes != f[to].sizes || part.sizes != f[from].sizes)
      return copy(f[from], part);
    f.machine.points += part.count();
    copyChanges(f[original], f[from], part);
  });
}

static void translateParallel(Translator &t, scf::ParallelOp op) {
  t.emitMoves(op.getInitVals(), op.getResults());
  auto reduce = cast<scf::ReduceOp>(op.getBody()->getTerminator());
  std::vector<std::pair<Moves, Arm>> reductions;
  for (auto [region, value, result] :
       llvm::zip_equal(reduce.getReductions(), reduce.getOperands(), op.getResults()))
    reductions.emplace_back(Moves({t.slot(result), t.slot(value)}, t.slots(region.getArguments())),
                            Arm(t, region.front(), result));
  t.emit([grid = Grid(t, op), body = t.block(*op.getBody()),
          reductions = std::move(reductions)](Frame &f) {
    grid.run(f, /*maySample=*/reductions.empty(), [&](Frame &) {
      body(f);
      for (const auto &[enter, combine] : reductions) {
        enter(f);
        combine(f);
      }
    });
  });
}

void addScfRules(Rules &rules) {
  rules.add([](Translator &t, scf::IfOp op) {
    t.emit([condition = t.cells(op.getCondition()), yes = Arm(t, *op.thenBlock(), op.getResults()),
            no = op.elseBlock() ? Arm(t, *op.elseBlock(), op.getResults()) : Arm()](Frame &f) {
      (f.test(condition) ? yes : no)(f);
    });
  });
  rules.add([](Translator &t, scf::ExecuteRegionOp op) {
    t.emit(t.region(op.getRegion(), t.slots(op.getResults())));
  });
  rules.add(translateFor);
  rules.add(translateWhile);
  rules.add(translateSwitch);
  rules.add(translateForall);
  rules.add(translateParallelInsert);
  rules.add(translateParallel);
}

} // namespace stepwell::sim
