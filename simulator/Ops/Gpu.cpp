// The ops of the `gpu` dialect by which the threads of a workgroup find and wait for each other.

#include "simulator/Ops/Gpu.h"

#include "simulator/Interpreter/Iterations.h"
#include "simulator/Interpreter/Team.h"
#include "simulator/Ops/Ops.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/Support/SaveAndRestore.h"

namespace stepwell::sim {

namespace {
/// Each is along x, y and z.
struct Workgroup {
  Sizes size;
  Sizes id;
  Sizes count;
  std::map<Operation *, Array> shared;
};
} // namespace

void runWorkgroup(Machine &machine, ArrayRef<int64_t> size, function_ref<void()> body) {
  auto &group = machine.getState<Workgroup>();
  llvm::SaveAndRestore within(group.size, Sizes(size));
  group.size.resize(3, 1);
  group.shared.clear();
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

/// Each thread has a copy of the frame.
static void translateLaunch(Translator &t, gpu::LaunchOp op) {
  if (op.hasClusterSize() || op.getAsyncToken() || op.getNumPrivateAttributions() > 0)
    unsupported("clusters, tokens and private attributions cannot be run");
  auto indices = [&](gpu::KernelDim3 d) { return t.indices(ValueRange{d.x, d.y, d.z}); };
  SmallVector<std::pair<ArraySlot, MemRefType>> attributions;
  for (Value buffer : op.getWorkgroupAttributions())
    attributions.emplace_back(t.array(buffer), cast<MemRefType>(buffer.getType()));
  t.emit([count = indices(op.getGridSizeOperandValues()), attributions,
          size = indices(op.getBlockSizeOperandValues()),
          // The workgroup's id, the thread's id, the grid's size and the workgroup's size.
          positions = t.slots(op.getBody().getArguments().take_front(12)),
          body = t.region(op.getBody(), {})](Frame &f) {
    auto &group = f.machine.getState<Workgroup>();
    group.count = f[count];
    runInParallel(f.machine, f[count], "workgroup", [&](ArrayRef<int64_t> id) {
      group.id.assign(id);
      for (auto [slot, type] : attributions)
        f[slot] = Array::allocate(Element::in(type), type.getShape());
      runWorkgroup(f.machine, f[size], [&] {
        Frame own = f;
        Sizes thread = getThreadId(f.machine);
        for (auto [slot, value] : llvm::zip_equal(
                 positions, llvm::concat<int64_t>(group.id, thread, group.count, group.size)))
          own.setIndex(slot.cells, value);
        body(own);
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
  rules.add(translateLaunch);
}

} // namespace stepwell::sim
