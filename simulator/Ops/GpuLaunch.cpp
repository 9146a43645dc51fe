// The ops of the `gpu` dialect that run on the host: launches, and the memory that they use.

#include "compiler/Dialect/Sw.h"
#include "simulator/Interpreter/Iterations.h"
#include "simulator/Ops/Gpu.h"
#include "simulator/Ops/MemRefLayout.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace stepwell::sim {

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
  runInParallel(machine, shape.count, "workgroup",
                [&](ArrayRef<int64_t> id) { Workgroup::run(machine, shape, id, thread); });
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

template <typename Op>
static std::function<LaunchShape(Frame &)> translateShape(Translator &t, Op op, Operation *kernel) {
  if (op.hasClusterSize())
    unsupported("clusters cannot be run");
  emitToken(t, op.getAsyncToken());
  auto indices = [&](gpu::KernelDim3 d) { return t.indices(ValueRange{d.x, d.y, d.z}); };
  OpFoldResult bytes = op.getDynamicSharedMemorySize();
  return [kernel, count = indices(op.getGridSizeOperandValues()),
          size = indices(op.getBlockSizeOperandValues()),
          bytes = t.index(bytes ? bytes : Builder(op).getIndexAttr(0))](Frame &f) {
    LaunchShape shape = {f[size], f[count], findChip(f.machine, kernel), f[bytes]};
    shape.checksLimits = f.machine.options.gpu != nullptr;
    return shape;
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

static void translateKernelLaunch(Translator &t, gpu::LaunchFuncOp op) {
  auto kernel = dyn_cast<FunctionOpInterface>(t.program.lookUp(op, op.getKernel()));
  if (!kernel)
    unsupported("@" + op.getKernelName().getValue() + " is no function");
  auto declared = dyn_cast<gpu::GPUFuncOp>(*kernel);
  t.emit([getShape = translateShape(t, op, kernel), operands = t.slots(op.getKernelOperands()),
          attributions = declared ? getAttributions(declared) : std::vector<Attribution>(),
          &function = t.program.getFunction(kernel.getFunctionBody())](Frame &f) {
    runGrid(f.machine, getShape(f), [&] {
      std::vector<Datum> arguments;
      arguments.reserve(operands.size() + attributions.size());
      for (const Slot &slot : operands)
        arguments.push_back(f.get(slot));
      for (const Attribution &attribution : attributions)
        arguments.push_back({.array = attribution.get()});
      function.call(f.machine, std::move(arguments));
    });
  });
}

/// The host and the device share one memory.
static void addDeviceMemoryRules(Rules &rules) {
  rules.add([](Translator &t, gpu::AllocOp op) {
    emitToken(t, op.getAsyncToken());
    t.emit([layout = MemRefLayout(op.getType()), to = t.array(op.getMemref()),
            sizes = t.sizes(op.getType(), op.getDynamicSizes())](Frame &f) {
      f[to] = layout.allocate(f[sizes]);
    });
  });
  rules.add([](Translator &t, gpu::DeallocOp op) {
    emitToken(t, op.getAsyncToken());
    t.emit([op, from = t.array(op.getMemref())](Frame &f) { deallocate(f[from], op); });
  });
  rules.add([](Translator &t, gpu::MemcpyOp op) {
    emitToken(t, op.getAsyncToken());
    t.emit([from = t.array(op.getSrc()), to = t.array(op.getDst())](Frame &f) {
      copy(f[from], f[to]);
    });
  });
  rules.add([](Translator &t, gpu::MemsetOp op) {
    emitToken(t, op.getAsyncToken());
    t.emit([value = t.cells(op.getValue()), to = t.array(op.getDst())](Frame &f) {
      copy(Array::splat(f[to].element, f[to].sizes, f[value]), f[to]);
    });
  });
  rules.add([](Translator &t, gpu::WaitOp op) { emitToken(t, op.getAsyncToken()); });
  rules.addEach<gpu::HostRegisterOp, gpu::HostUnregisterOp>([](Translator &, Operation *) {});
}

void addGpuLaunchRules(Rules &rules) {
  rules.add(translateLaunch);
  rules.add(translateKernelLaunch);
  addDeviceMemoryRules(rules);
}

} // namespace stepwell::sim
