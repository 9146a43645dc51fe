// The ops of the `gpu` dialect by which the threads of a workgroup find and wait for each other.

#include "simulator/Ops/Gpu.h"

#include "simulator/Interpreter/Iterations.h"
#include "simulator/Interpreter/Races.h"
#include "simulator/Interpreter/Team.h"
#include "simulator/Ops/Ops.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/Support/SaveAndRestore.h"

#include <list>

namespace stepwell::sim {

namespace {
/// What the lanes of one subgroup pass at one op. One lane may be a round ahead of another.
struct Exchange {
  int64_t arrivals = 0;
  std::array<std::vector<Cell>, 2> rounds;
};

/// Each is along x, y and z.
struct Workgroup {
  Sizes size;
  Sizes id;
  Sizes count;
  std::map<Operation *, Array> shared;
  std::map<std::pair<Operation *, int64_t>, Exchange> exchanges;
};
} // namespace

void runWorkgroup(Machine &machine, ArrayRef<int64_t> size, function_ref<void()> body) {
  auto &group = machine.getState<Workgroup>();
  llvm::SaveAndRestore within(group.size, Sizes(size));
  group.size.resize(3, 1);
  group.shared.clear();
  group.exchanges.clear();
  Team::run(machine, countElements(size), body);
}

Array allocateShared(Machine &machine, Operation *op, function_ref<Array()> allocate) {
  Array own;
  Array &array = machine.thread.team ? machine.getState<Workgroup>().shared[op] : own;
  if (!array.buffer) {
    array = allocate();
    array.buffer->isPerWorkgroup = true;
  }
  return array;
}

static Sizes getThreadId(Machine &machine) {
  const Sizes &size = machine.getState<Workgroup>().size;
  if (size.empty())
    return {};
  return Sizes(llvm::reverse(delinearize(machine.thread.number, Sizes(llvm::reverse(size)))));
}

template <typename Op, typename Get>
static void addPosition(Rules &rules, Get get) {
  rules.add([get](Translator &t, Op op) {
    t.emit([get, dimension = static_cast<size_t>(op.getDimension()), to = t.cells(op)](Frame &f) {
      Sizes values = get(f.machine);
      if (values.empty())
        unsupported("nothing says how this kernel is launched");
      f.setIndex(to, values[dimension]);
    });
  });
}

static int64_t findPartner(gpu::ShuffleMode mode, int64_t lane, int64_t offset) {
  switch (mode) {
  case gpu::ShuffleMode::XOR:
    return lane ^ offset;
  case gpu::ShuffleMode::UP:
    return lane - offset;
  case gpu::ShuffleMode::DOWN:
    return lane + offset;
  case gpu::ShuffleMode::IDX:
    return offset;
  }
  llvm_unreachable("unknown mode");
}

/// A subgroup is `width` threads in a row.
static void translateShuffle(Translator &t, gpu::ShuffleOp op) {
  t.emit([op = op.getOperation(), mode = op.getMode(), value = t.cells(op.getValue()),
          offset = t.index(op.getOffset()), width = t.index(op.getWidth()),
          to = t.cells(op.getShuffleResult()), valid = t.cells(op.getValid()),
          poison = Cell{0, Element::in(op.getValue().getType()).mask()}](Frame &f) {
    auto [team, thread] = f.machine.thread;
    if (!team)
      unsupported("nothing says how this kernel is launched");
    if (f[width] < 1)
      illegal("a subgroup cannot have " + Twine(f[width]) + " lanes");
    int64_t lane = thread % f[width];
    int64_t lanes = std::min(f[width], team->size() - (thread - lane));
    Exchange &exchange = f.machine.getState<Workgroup>().exchanges[{op, thread - lane}];
    int64_t round = exchange.arrivals++ / lanes;
    std::vector<Cell> &values = exchange.rounds[round % 2];
    values.resize(std::max<size_t>(values.size(), lanes * value.count));
    std::copy_n(f[value], value.count, &values[lane * value.count]);
    team->waitUntil(op, "the rest of its subgroup",
                    [&] { return exchange.arrivals / lanes > round; });

    int64_t partner = findPartner(mode, lane, f[offset]);
    bool isValid = partner >= 0 && partner < lanes;
    f.setIndex(valid, isValid);
    for (uint32_t i = 0; i < to.count; ++i)
      f[to][i] = isValid ? values[partner * to.count + i] : poison;
  });
}

static bool doThreadsCooperate(gpu::LaunchOp launch) {
  return launch.getNumWorkgroupAttributions() > 0 ||
         launch.getBody()
             .walk([](Operation *op) {
               return WalkResult(failure(isa<CallOpInterface>(op) ||
                                         (isa_and_present<gpu::GPUDialect>(op->getDialect()) &&
                                          !isa<gpu::TerminatorOp>(op))));
             })
             .wasInterrupted();
}

/// Threads that skip a barrier race before the others are seen to wait in vain. So after a race the
/// workgroup runs again, unwatched, to see whether that was the cause.
static void runWatched(std::list<RaceDetector> &detectors, function_ref<void()> run) {
  try {
    run();
  } catch (const Race &race) {
    detectors.clear();
    try {
      run();
    } catch (const Deadlock &) {
      throw;
    } catch (const Fault &) {
      throw race;
    }
    throw;
  }
}

/// Threads that cooperate each have a copy of the frame. Others run one after another.
static void translateLaunch(Translator &t, gpu::LaunchOp op) {
  if (op.hasClusterSize() || op.getAsyncToken() || op.getNumPrivateAttributions() > 0)
    unsupported("clusters, tokens and private attributions cannot be run");
  auto indices = [&](gpu::KernelDim3 d) { return t.indices(ValueRange{d.x, d.y, d.z}); };
  SmallVector<std::pair<ArraySlot, MemRefType>> attributions;
  for (Value buffer : op.getWorkgroupAttributions())
    attributions.emplace_back(t.array(buffer), cast<MemRefType>(buffer.getType()));
  t.emit([count = indices(op.getGridSizeOperandValues()), attributions,
          size = indices(op.getBlockSizeOperandValues()), cooperate = doThreadsCooperate(op),
          // The workgroup's id, the thread's id, the grid's size and the workgroup's size.
          positions = t.slots(op.getBody().getArguments().take_front(12)),
          body = t.region(op.getBody(), {})](Frame &f) {
    auto &group = f.machine.getState<Workgroup>();
    const Sizes counts = group.count = f[count];
    const Sizes sizes = f[size];
    runInParallel(f.machine, counts, "workgroup", [&](ArrayRef<int64_t> id) {
      std::optional<llvm::SaveAndRestore<uint64_t>> forgotten;
      if (f.machine.options.limitsEachWorkgroup)
        forgotten.emplace(f.machine.steps);
      auto run = [&](Frame &own, ArrayRef<int64_t> thread) {
        for (auto [slot, value] :
             llvm::zip_equal(positions, llvm::concat<const int64_t>(id, thread, counts, sizes)))
          own.setIndex(slot.cells, value);
        body(own);
      };
      if (!cooperate)
        return runInParallel(f.machine, sizes, "thread", std::bind_front(run, std::ref(f)), false);
      group.id.assign(id);
      std::list<RaceDetector> detectors;
      for (auto [slot, type] : attributions) {
        f[slot] = Array::allocate(Element::in(type), type.getShape());
        detectors.emplace_back(f.machine, f[slot]);
      }
      runWatched(detectors, [&] {
        runWorkgroup(f.machine, sizes, [&] {
          Frame own = f;
          run(own, getThreadId(f.machine));
        });
      });
    });
  });
}

void addGpuRules(Rules &rules) {
  addPosition<gpu::ThreadIdOp>(rules, getThreadId);
  addPosition<gpu::BlockDimOp>(rules, [](Machine &m) { return m.getState<Workgroup>().size; });
  addPosition<gpu::BlockIdOp>(rules, [](Machine &m) { return m.getState<Workgroup>().id; });
  addPosition<gpu::GridDimOp>(rules, [](Machine &m) { return m.getState<Workgroup>().count; });
  // Code that is not yet spread over threads has nobody to wait for.
  for (StringRef name : {"gpu.barrier", "amdgpu.lds_barrier"})
    rules.addByName(name, [](Translator &t, Operation *op) {
      t.emit([op](Frame &f) {
        if (Team *team = f.machine.thread.team)
          team->meet(op);
      });
    });
  rules.add(translateShuffle);
  rules.add(translateLaunch);
}

} // namespace stepwell::sim
