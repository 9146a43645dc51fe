// The ops of the `gpu` dialect by which the threads of a workgroup find and wait for each other.

#include "simulator/Ops/Gpu.h"

#include "simulator/Ops/Ops.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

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

Array makeToken(MLIRContext *context, int64_t number) {
  Cell cell = {static_cast<uint64_t>(number)};
  return Array::fromCells(Element::of(IndexType::get(context)), {}, &cell);
}

void emitToken(Translator &t, Value token) {
  if (token)
    t.emit(
        [to = t.array(token), value = makeToken(token.getContext())](Frame &f) { f[to] = value; });
}

template <typename Op, typename Get>
static void addPosition(Rules &rules, Get get) {
  rules.add([get](Translator &t, Op op) {
    size_t dimension = 0;
    if constexpr (requires { op.getDimension(); })
      dimension = static_cast<size_t>(op.getDimension());
    t.emit([get, dimension, to = t.cells(op)](Frame &f) {
      f.setIndex(to, get(Workgroup::get(), dimension));
    });
  });
}

static void addPositions(Rules &rules) {
  using Group = const Workgroup &;
  addPosition<gpu::ThreadIdOp>(rules, [](Group g, size_t i) { return g.getThreadId()[i]; });
  addPosition<gpu::BlockDimOp>(rules, [](Group g, size_t i) { return g.shape.size[i]; });
  addPosition<gpu::BlockIdOp>(rules, [](Group g, size_t i) { return g.id[i]; });
  addPosition<gpu::GridDimOp>(rules, [](Group g, size_t i) { return g.shape.count[i]; });
  addPosition<gpu::GlobalIdOp>(
      rules, [](Group g, size_t i) { return g.id[i] * g.shape.size[i] + g.getThreadId()[i]; });
  addPosition<gpu::SubgroupSizeOp>(rules, [](Group g, size_t) { return g.shape.chip.subgroup; });
  addPosition<gpu::LaneIdOp>(rules,
                             [](Group g, size_t) { return g.thread() % g.shape.chip.subgroup; });
  addPosition<gpu::SubgroupIdOp>(
      rules, [](Group g, size_t) { return g.thread() / g.shape.chip.subgroup; });
  addPosition<gpu::NumSubgroupsOp>(rules, [](Group g, size_t) {
    return llvm::divideCeilSigned(g.threads, g.shape.chip.subgroup);
  });
}

void addGpuRules(Rules &rules) {
  addPositions(rules);
  // Code that is not yet spread over threads has nobody to wait for.
  for (StringRef name :
       {"gpu.barrier", "amdgpu.lds_barrier", "nvvm.barrier0", "rocdl.barrier", "rocdl.s.barrier"})
    rules.addByName(name, [](Translator &t, Operation *op) {
      t.emit([op](Frame &) {
        if (Workgroup *group = Workgroup::find())
          group->meet(op);
      });
    });
  rules.add([](Translator &t, gpu::DynamicSharedMemoryOp op) {
    t.emit([context = op.getContext(), to = t.array(op)](Frame &f) {
      f[to] = Workgroup::get().getDynamicShared(context);
    });
  });
  for (auto add : {addGpuLaunchRules, addGpuLaneRules, addGpuPrintRules, addCooperativeMatrixRules,
                   addSwGpuRules, addAmdgpuRules, addNvgpuRules})
    add(rules);
}

} // namespace stepwell::sim
