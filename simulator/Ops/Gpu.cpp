// The ops of the `gpu` dialect by which the threads of a workgroup find and wait for each other.

#include "simulator/Ops/Gpu.h"

#include "compiler/Dialect/Sw.h"
#include "simulator/Interpreter/Iterations.h"
#include "simulator/Ops/MemRefLayout.h"
#include "simulator/Ops/Ops.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/Support/SaveAndRestore.h"

namespace stepwell::sim {

Array allocateShared(Operation *op, function_ref<Array()> allocate) {
  if (Workgroup *group = Workgroup::find())
    return group->allocateShared(op, allocate);
  Array array = allocate();
  array.buffer->isPerWorkgroup = true;
  return array;
}

Fragment getFragment(Translator &t, Value value) {
  return {t.cells(value), Element::in(value.getType()).bits};
}

void emitBlockLoads(Translator &t, const Address &rows, bool isTransposed, Value result) {
  constexpr int64_t kLanes = 32, kRowBytes = 16;
  Fragment to = getFragment(t, result);
  int64_t blocks = to.slot.count * to.cellBits / 32;
  if (32 % to.cellBits != 0 || (blocks != 1 && blocks != 2 && blocks != 4))
    unsupported("it cannot load " + formatType(result.getType()));
  t.emit([rows, isTransposed, to, blocks](Frame &f) {
    Workgroup &group = Workgroup::get();
    group.gatherAll(f, kLanes, [&](Workgroup::Lanes lanes, int64_t first) {
      SmallVector<ByteRun, kLanes> loaded;
      for (auto [lane, frame] : llvm::enumerate(lanes.take_front(8 * blocks)))
        group.issue({first + static_cast<int64_t>(lane)}, [&] {
          Bytes memory((*frame)[rows.array]);
          loaded.push_back(memory.read(locateBytes(*frame, rows, memory), kRowBytes, kRowBytes));
        });
      uint64_t mask = llvm::maskTrailingOnes<uint64_t>(to.cellBits);
      for (int64_t lane = 0; lane < kLanes; ++lane) {
        Cell *cell = (*lanes[lane])[to.slot];
        for (int64_t block = 0; block < blocks; ++block) {
          auto getHalf = [&](int64_t half) {
            int64_t row = lane / 4, column = lane % 4 * 2 + half;
            if (isTransposed)
              std::swap(row, column);
            return loaded[8 * block + row].getBits(16 * column, 16);
          };
          Cell low = getHalf(0), high = getHalf(1);
          for (int64_t shift = 0; shift < 32; shift += to.cellBits)
            *cell++ = {(low.bits | high.bits << 16) >> shift & mask,
                       (low.undefined | high.undefined << 16) >> shift & mask};
        }
      }
    });
  });
}

template <typename Op, typename Get>
static void addPosition(Rules &rules, Get get) {
  rules.add([get](Translator &t, Op op) {
    t.emit([get, dimension = static_cast<size_t>(op.getDimension()), to = t.cells(op)](Frame &f) {
      f.setIndex(to, get(Workgroup::get(), dimension));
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
  t.emit([mode = op.getMode(), value = t.cells(op.getValue()), offset = t.index(op.getOffset()),
          width = t.index(op.getWidth()), to = t.cells(op.getShuffleResult()),
          valid = t.cells(op.getValid()),
          poison = Element::in(op.getValue().getType()).undefinedCell()](Frame &f) {
    if (f[width] < 1)
      illegal("a subgroup cannot have " + Twine(f[width]) + " lanes");
    Workgroup::get().gather(f, f[width], [&](Workgroup::Lanes lanes, int64_t) {
      for (auto [lane, frame] : llvm::enumerate(lanes)) {
        int64_t partner = findPartner(mode, static_cast<int64_t>(lane), (*frame)[offset]);
        bool isValid = partner >= 0 && partner < std::ssize(lanes);
        frame->setIndex(valid, isValid);
        for (uint32_t i = 0; i < to.count; ++i)
          (*frame)[to][i] = isValid ? (*lanes[partner])[value][i] : poison;
      }
    });
  });
}

static bool mayCooperate(Operation *op) {
  if (isa<gpu::TerminatorOp, sw::BarrierOp, sw::AssertOp>(op))
    return false;
  if (auto mma = dyn_cast<sw::MmaOp>(op))
    return mma.getLanes() > 1;
  auto isShared = [](Type type) {
    return isa<MemRefType>(type) && isInWorkgroupMemory(cast<MemRefType>(type));
  };
  return isa<CallOpInterface>(op) || llvm::any_of(op->getResultTypes(), isShared) ||
         llvm::is_contained({"gpu", "amdgpu", "nvgpu", "nvvm", "rocdl", "sw"},
                            op->getName().getDialectNamespace());
}

static bool doThreadsCooperate(gpu::LaunchOp launch) {
  return launch.getNumWorkgroupAttributions() > 0 ||
         launch.getBody()
             .walk([](Operation *op) { return WalkResult(failure(mayCooperate(op))); })
             .wasInterrupted();
}

static void runGrid(Machine &machine, const LaunchShape &shape, function_ref<void()> thread) {
  runInParallel(machine, shape.count, "workgroup", [&](ArrayRef<int64_t> id) {
    std::optional<llvm::SaveAndRestore<uint64_t>> forgotten;
    if (machine.options.limitsEachWorkgroup)
      forgotten.emplace(machine.steps);
    Workgroup::run(machine, shape, id, thread);
  });
}

namespace {
/// A buffer that a launch or a kernel declares, for each workgroup or for each thread.
struct Attribution {
  Attribution(Value buffer, bool isShared)
      : key(buffer.getAsOpaquePointer()), layout(buffer.getType()), isShared(isShared) {
    if (!layout.type.hasStaticShape())
      unsupported("an attribution of type " + formatType(layout.type));
  }

  Array get() const {
    auto allocate = [&] { return layout.allocate(layout.type.getShape()); };
    return isShared ? Workgroup::get().allocateShared(key, allocate) : allocate();
  }

  const void *key;
  MemRefLayout layout;
  bool isShared;
};
} // namespace

template <typename Op>
static std::vector<Attribution> getAttributions(Op op) {
  std::vector<Attribution> attributions;
  for (Value buffer : op.getWorkgroupAttributions())
    attributions.emplace_back(buffer, true);
  for (Value buffer : op.getPrivateAttributions())
    attributions.emplace_back(buffer, false);
  return attributions;
}

/// The host waits for each launch, so tokens need no value.
template <typename Op>
static std::function<LaunchShape(Frame &)> translateShape(Translator &t, Op op, Operation *kernel) {
  if (op.hasClusterSize())
    unsupported("clusters cannot be run");
  auto indices = [&](gpu::KernelDim3 d) { return t.indices(ValueRange{d.x, d.y, d.z}); };
  OpFoldResult bytes = op.getDynamicSharedMemorySize();
  return [kernel, count = indices(op.getGridSizeOperandValues()),
          size = indices(op.getBlockSizeOperandValues()),
          bytes = t.index(bytes ? bytes : Builder(op).getIndexAttr(0))](Frame &f) {
    return LaunchShape{f[size], f[count], findChip(f.machine, kernel), f[bytes]};
  };
}

/// Threads that cooperate each have a copy of the frame.
static void translateLaunch(Translator &t, gpu::LaunchOp op) {
  std::vector<Attribution> attributions = getAttributions(op);
  t.emit([getShape = translateShape(t, op, op), attributions, cooperate = doThreadsCooperate(op),
          // The workgroup's id, the thread's id, the grid's size and the workgroup's size.
          positions = t.slots(op.getBody().getArguments().take_front(12)),
          buffers = t.slots(op.getBody().getArguments().take_back(attributions.size())),
          body = t.region(op.getBody(), {})](Frame &f) {
    LaunchShape shape = getShape(f);
    shape.doThreadsCooperate = cooperate;
    runGrid(f.machine, shape, [&] {
      std::optional<Frame> copy;
      Frame &own = cooperate ? copy.emplace(f) : f;
      const Workgroup &group = Workgroup::get();
      const Sizes thread = group.getThreadId();
      const Slot *position = positions.data();
      for (ArrayRef<int64_t> values : {group.id, {thread}, {shape.count}, {shape.size}})
        for (int64_t value : values)
          own.setIndex(position++->cells, value);
      for (auto [slot, attribution] : llvm::zip_equal(buffers, attributions))
        own[slot.array] = attribution.get();
      body(own);
    });
  });
}

void addGpuRules(Rules &rules) {
  addPosition<gpu::ThreadIdOp>(rules, [](Workgroup &g, size_t i) { return g.getThreadId()[i]; });
  addPosition<gpu::BlockDimOp>(rules, [](Workgroup &g, size_t i) { return g.shape.size[i]; });
  addPosition<gpu::BlockIdOp>(rules, [](Workgroup &g, size_t i) { return g.id[i]; });
  addPosition<gpu::GridDimOp>(rules, [](Workgroup &g, size_t i) { return g.shape.count[i]; });
  // Code that is not yet spread over threads has nobody to wait for.
  for (StringRef name : {"gpu.barrier", "amdgpu.lds_barrier"})
    rules.addByName(name, [](Translator &t, Operation *op) {
      t.emit([op](Frame &) {
        if (Workgroup *group = Workgroup::find())
          group->meet(op);
      });
    });
  rules.add(translateShuffle);
  rules.add(translateLaunch);
  addCooperativeMatrixRules(rules);
  addSwGpuRules(rules);
}

} // namespace stepwell::sim
