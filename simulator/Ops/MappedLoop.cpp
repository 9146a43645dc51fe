#include "simulator/Ops/MappedLoop.h"

#include "compiler/Input/Iree/IreeOps.h"
#include "simulator/Interpreter/Iterations.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/SaveAndRestore.h"

namespace stepwell::sim {

namespace {
struct GridIteration {
  Operation *loop = nullptr;
  /// Empty until the loop has said how many iterations it has.
  std::optional<ArrayRef<int64_t>> point;
};

/// Ends the trial run that finds those.
struct GridFound {
  Sizes counts;
};
} // namespace

static bool isMappedToWorkgroups(scf::ForallOp loop) {
  ArrayAttr mapping = loop.getMappingAttr();
  return mapping && llvm::any_of(mapping, [](Attribute axis) {
           return isa<gpu::GPUBlockMappingAttr>(axis) ||
                  !iree::getOpaqueText(axis, "iree_codegen.workgroup_mapping").empty();
         });
}

static bool waitsForOthers(Operation *op) {
  if (isa<iree::InnerTiledOp>(op))
    return iree::getOpaqueText(op->getAttr("semantics"), "iree_gpu.mma_semantics")
        .contains("distributed = true");
  return isa<gpu::BarrierOp, gpu::ShuffleOp, gpu::SubgroupReduceOp, iree::BarrierRegionOp>(op) ||
         llvm::is_contained({"amdgpu.mfma", "amdgpu.wmma"}, op->getName().getStringRef());
}

MappedLoop::MappedLoop(Operation *loop) : loop(loop) {
  auto forall = dyn_cast<scf::ForallOp>(loop);
  if (!forall || !forall.getMappingAttr())
    return;
  isGrid = isMappedToWorkgroups(forall);
  if (!isGrid)
    forall.walk([&](Operation *op) {
      isTeam |= waitsForOthers(op) && op->getParentOfType<scf::ForallOp>() == forall;
    });
}

bool MappedLoop::run(Frame &frame, ArrayRef<int64_t> counts,
                     function_ref<void(Frame &, ArrayRef<int64_t>)> iteration) const {
  Machine &machine = frame.machine;
  if (isGrid && machine.getState<GridIteration>().loop == loop) {
    std::optional<ArrayRef<int64_t>> point = machine.getState<GridIteration>().point;
    if (!point)
      throw GridFound{Sizes(counts)};
    iteration(frame, *point);
    return true;
  }
  if (!isTeam || Workgroup::find())
    return false;
  LaunchShape shape = {{countElements(counts), 1, 1},
                       {1, 1, 1},
                       machine.getState<DispatchChip>().chip.value_or(findChip(machine, loop))};
  Workgroup::run(machine, shape, std::array<int64_t, 3>{}, [&] {
    Frame own = frame;
    iteration(own, delinearize(machine.thread.number, counts));
  });
  return true;
}

void runThreadsOfDispatch(Machine &machine, Region &body, const LaunchShape &shape,
                          ArrayRef<int64_t> id, function_ref<void()> call) {
  auto grids = llvm::filter_to_vector(body.getOps<scf::ForallOp>(), isMappedToWorkgroups);
  if (grids.size() != 1)
    return Workgroup::run(machine, shape, id, call);
  auto &grid = machine.getState<GridIteration>();
  llvm::SaveAndRestore within(grid, {grids.front(), std::nullopt});
  Sizes counts;
  try {
    return Workgroup::run(machine, shape, id, call);
  } catch (const GridFound &found) {
    counts = found.counts;
  }
  runInParallel(machine, counts, "workgroup", [&](ArrayRef<int64_t> point) {
    grid.point = point;
    // The last of a loop's counters is usually x.
    Sizes place(llvm::reverse(point));
    place.resize(std::max<size_t>(place.size(), 3));
    Workgroup::run(machine, shape, place, call);
  });
}

} // namespace stepwell::sim
