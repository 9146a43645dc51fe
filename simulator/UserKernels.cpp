#include "simulator/UserKernels.h"

#include "compiler/Target/GpuChip.h"
#include "simulator/Interpreter/Fault.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace stepwell::sim {

template <typename... Ops>
static bool holdsAny(Operation *root) {
  return root->walk([](Operation *op) { return WalkResult(failure(isa<Ops...>(op))); })
      .wasInterrupted();
}

bool hasThreads(ModuleOp program) {
  return holdsAny<gpu::GPUFuncOp, gpu::LaunchOp, gpu::LaunchFuncOp, gpu::ThreadIdOp>(program);
}

/// Which chips have `op`, with the likeliest first. Empty if that is not known to matter.
static SmallVector<StringRef> findChips(Operation *op) {
  StringRef name = op->getName().getStringRef();
  if (name == "amdgpu.mfma" || name == "amdgpu.gather_to_lds")
    return {"gfx942", "gfx950", "gfx90a"};
  if (name == "amdgpu.permlane_swap")
    return {"gfx950"};
  if (name == "amdgpu.wmma") {
    // Only on RDNA3 does each lane hold a whole row.
    auto row = dyn_cast<VectorType>(op->getOperand(0).getType());
    return {row && row.getNumElements() == op->getAttrOfType<IntegerAttr>("k").getInt()
                ? "gfx1100"
                : "gfx1201"};
  }
  if (name.starts_with("amdgpu.") || name.starts_with("rocdl."))
    return {"gfx942", "gfx950", "gfx90a", "gfx1100", "gfx1201"};
  if (name.starts_with("nvgpu.tma.") || name.starts_with("nvgpu.warpgroup."))
    return {"sm_90"};
  if (name.starts_with("nvgpu.") || name.starts_with("nvvm."))
    return {"sm_90", "sm_89", "sm_86", "sm_80"};
  return {};
}

sw::TargetAttr chooseGpu(ModuleOp program, StringRef target) {
  auto resolve = [&](StringRef name) {
    llvm::Expected<sw::TargetAttr> resolved = resolveTarget(program.getContext(), name);
    if (!resolved)
      unsupported(toString(resolved.takeError()));
    return *resolved;
  };
  sw::TargetAttr given = target == "vulkan:baseline" ? nullptr : resolve(target);
  SmallVector<StringRef> candidates;
  if (given)
    candidates.push_back(given.getChip());
  program.walk([&](Operation *op) {
    SmallVector<StringRef> chips = findChips(op);
    if (chips.empty())
      return;
    if (candidates.empty())
      candidates = chips;
    llvm::erase_if(candidates, [&](StringRef chip) { return !llvm::is_contained(chips, chip); });
    if (!candidates.empty())
      return;
    Fault fault(Fault::Unsupported,
                "it needs " + llvm::join(chips, " or ") +
                    (given ? ", not " + target.str() : ", where earlier ops cannot run"));
    fault.op = op;
    throw fault;
  });
  if (given || candidates.empty())
    return given;
  return resolve((candidates.front().starts_with("gfx") ? "amdgpu:" : "cuda:") +
                 candidates.front().str());
}

static SmallVector<int64_t> chooseSizes(gpu::GPUFuncOp kernel,
                                        std::optional<ArrayRef<int32_t>> known,
                                        ArrayRef<int64_t> given, StringRef flag) {
  if (!known && given.empty())
    unsupported("nothing launches the kernel @" + kernel.getName() + "; give " + flag +
                "=X,Y,Z, or write a 'gpu.launch_func'");
  if (!known)
    return llvm::to_vector(given);
  auto sizes = llvm::to_vector_of<int64_t>(*known);
  if (sizes.size() != 3 || (!given.empty() && given != ArrayRef(sizes)))
    unsupported("the kernel @" + kernel.getName() + " is written for " + formatIndices(sizes) +
                ", but " + flag + " gives " + formatIndices(given));
  return sizes;
}

static void addLaunch(ModuleOp program, gpu::GPUFuncOp kernel, ArrayRef<int64_t> grid,
                      ArrayRef<int64_t> block, sw::TargetAttr gpu) {
  auto b = ImplicitLocOpBuilder::atBlockEnd(kernel.getLoc(), program.getBody());
  auto host = func::FuncOp::create(b, kernel.getName(), kernel.getFunctionType());
  b.setInsertionPointToStart(host.addEntryBlock());
  for (auto [argument, original] : llvm::zip(host.getArguments(), kernel.getArguments()))
    argument.setLoc(original.getLoc());
  auto toValues = [&](ArrayRef<int64_t> sizes) {
    auto get = [&](size_t i) -> Value { return arith::ConstantIndexOp::create(b, sizes[i]); };
    return gpu::KernelDim3{get(0), get(1), get(2)};
  };
  // One workgroup is the whole grid of a kernel that never asks which it is.
  if (grid.empty() && !kernel.getKnownGridSize() &&
      !holdsAny<gpu::BlockIdOp, gpu::GlobalIdOp>(kernel->getParentOp())) {
    static constexpr std::array<int64_t, 3> kOne = {1, 1, 1};
    grid = kOne;
  }
  gpu::KernelDim3 threads =
      toValues(chooseSizes(kernel, kernel.getKnownBlockSize(), block, "--block"));
  gpu::KernelDim3 groups = toValues(chooseSizes(kernel, kernel.getKnownGridSize(), grid, "--grid"));
  // Nothing says how much dynamic shared memory it wants, so it may have what the chip has.
  Value bytes = arith::ConstantIntOp::create(b, gpu ? getGpuChip(gpu).sharedBytes : 65536, 32);
  gpu::LaunchFuncOp::create(b, kernel, groups, threads, bytes, host.getArguments());
  func::ReturnOp::create(b);
}

void addLaunches(ModuleOp program, ArrayRef<int64_t> grid, ArrayRef<int64_t> block,
                 sw::TargetAttr gpu) {
  SmallVector<gpu::GPUFuncOp> kernels;
  if (!holdsAny<gpu::LaunchFuncOp>(program))
    for (auto module : program.getOps<gpu::GPUModuleOp>())
      llvm::append_range(kernels, llvm::make_filter_range(module.getOps<gpu::GPUFuncOp>(),
                                                          std::mem_fn(&gpu::GPUFuncOp::isKernel)));
  if (kernels.empty() && (!grid.empty() || !block.empty()))
    unsupported("--grid and --block are for a 'gpu.func' kernel that nothing launches, and this "
                "program has none");
  program.getContext()->loadDialect<arith::ArithDialect, func::FuncDialect>();
  for (gpu::GPUFuncOp kernel : kernels) {
    // A module is often named after its kernel.
    if (auto namesake = program.lookupSymbol<gpu::GPUModuleOp>(kernel.getName()))
      namesake.setName((kernel.getName() + ".module").str());
  }
  for (gpu::GPUFuncOp kernel : kernels) {
    if (program.lookupSymbol(kernel.getName()))
      unsupported("the kernel @" + kernel.getName() + " shares its name with another function");
    addLaunch(program, kernel, grid, block, gpu);
  }
}

} // namespace stepwell::sim
