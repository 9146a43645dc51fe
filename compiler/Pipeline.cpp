// The whole compiler, top to bottom. Each pass's file says what it does; comments here only
// explain the order.

#include "compiler/Pipeline.h"

#include "compiler/Codegen/Math/Passes.h"
#include "compiler/Codegen/Passes.h"
#include "compiler/Constants/Passes.h"
#include "compiler/Flow/Passes.h"
#include "compiler/HAL/Passes.h"
#include "compiler/Input/Iree/Passes.h"
#include "compiler/Input/LinalgExt/Passes.h"
#include "compiler/Input/Passes.h"
#include "compiler/Input/Tosa/Passes.h"
#include "compiler/Narrow/Passes.h"
#include "compiler/Stream/Passes.h"
#include "compiler/Target/Target.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Transforms/Passes.h"

namespace stepwell {

void addCleanup(PassList &pm) {
  std::array<std::string, 3> unwanted = {
      // It gives a loop's tensor the static sizes that it starts with, though it may grow.
      "(anonymous namespace)::ForOpTensorCastFolder",
      // It also erases the copy of a diagonal; `input-decompose` has its sound half.
      "(anonymous namespace)::EraseIdentityLinalgOp<mlir::linalg::GenericOp>",
      // It makes an `arith.select` of tensors.
      "(anonymous namespace)::ConvertTrivialIfToSelect"};
  pm.addPass(createCanonicalizerPass(
      GreedyRewriteConfig().setUseTopDownTraversal().setRegionSimplificationLevel(
          GreedySimplifyRegionLevel::Normal),
      unwanted));
  pm.addPass(createCSEPass());
}

static bool hasFamily(const PipelineOptions &options, ArrayRef<Family> families) {
  auto matches = [&](StringRef target) { return llvm::is_contained(families, getFamily(target)); };
  return options.targets.empty() ? matches("cpu") : llvm::any_of(options.targets, matches);
}

/// Takes a program as written; leaves public functions of generics on tensors, and their checks.
static void addInput(PassList &pm, const PipelineOptions &) {
  addIreeConversion(pm);
  eachFunction(pm).addPass(createNoteOriginsPass());
  addTosaConversion(pm);
  pm.addPass(createVerifySourcePass());
  addLinalgExtConversion(pm);

  // Before inlining, which copies functions of one block.
  eachFunction(pm).addPass(createLowerControlFlowPass());
  pm.addPass(createInlineCallsPass());
  eachFunction(pm).addPass(createResolveRanksPass());
  addGlobalsConversion(pm);
  eachFunction(pm).addPass(createExpandTensorOpsPass());
  addTypeLegalization(pm);

  PassList &functions = eachFunction(pm);
  functions.addPass(createExpandArithmeticPass());
  addUntiling(functions);
  // Nothing has folded yet, since folding assumes that a program is right.
  functions.addPass(createInsertChecksPass());
  functions.addPass(createDecomposePass());
  functions.addPass(createResolveSizesPass());
  addCleanup(functions);
  // Folding can bring back what was decomposed.
  functions.addPass(createDecomposePass());
  functions.addPass(createRecordSignaturesPass());
}

/// Takes that; leaves, for each target, kernels with schedules and the dispatches that call them.
static void addFlow(PassList &pm, const PipelineOptions &options) {
  addConstantEvaluation(pm);
  pm.addPass(createCloneForTargetsPass({llvm::to_vector(options.targets)}));
  PassList &variants = eachVariant(pm);
  addEncodingResolution(variants);
  PassList &functions = eachFunction(variants);
  functions.addPass(createRecognizeAttentionPass());
  functions.addPass(createFoldIntoAttentionPass());
  functions.addPass(createFoldIntoContractionsPass());
  functions.addPass(createMoveChannelsLastPass());
  // After folding, which decides which constants contractions read.
  functions.addPass(createSplatToFillPass());
  if (hasFamily(options, Family::Npu))
    variants.addPass(createOffloadToNpuPass());
  variants.addPass(createOutlineKernelsPass());
  variants.addPass(createSelectSchedulesPass());
  if (hasFamily(options, Family::Npu))
    variants.addPass(createListHostKernelsPass());
  addConstantPacking(variants);
  eachFunction(variants).addPass(createCSEPass());
}

/// Takes host code on tensors; leaves it on buffers. Kernels are not touched.
static void addStream(PassList &pm, const PipelineOptions &) {
  PassList &functions = eachFunction(eachVariant(pm));
  functions.addPass(createAssignBuffersPass());
  // No folding from here on: it would pass buffers through ops that do not own them.
  functions.addPass(createCSEPass());
  // While stores to globals can still be seen, and before anything asks when a size is known.
  functions.addPass(createHoistScalarsPass());
  functions.addPass(createElideCopiesPass());
  functions.addPass(createInsertFreesPass());
  functions.addPass(createPlanArenaPass());
  functions.addPass(createPlaceFencesPass());
}

static PassList &eachKernel(PassList &pm) {
  return eachVariant(pm).nest<ModuleOp>().nest<sw::KernelOp>();
}

/// The start of codegen, which leaves a design for each kernel on an NPU's array.
static void addDesigns(PassList &pm, const PipelineOptions &options) {
  PassList &kernels = eachKernel(pm);
  kernels.addPass(createBufferizeKernelPass());
  if (hasFamily(options, Family::Npu))
    kernels.addPass(createExpandNpuSchedulePass());
}

/// The first half of codegen, which leaves the code of each thread.
static void addThreads(PassList &pm, const PipelineOptions &options) {
  addDesigns(pm, options);
  bool hasGpu = hasFamily(options, {Family::Vulkan, Family::Amdgpu, Family::Cuda});
  PassList &kernels = eachKernel(pm);
  if (hasFamily(options, Family::Npu))
    kernels.addPass(createSerializeDesignsPass());
  if (hasFamily(options, {Family::Cpu, Family::Npu}))
    kernels.addPass(createExpandCpuSchedulePass());
  if (hasGpu) {
    kernels.addPass(createSeparateIndicesPass());
    kernels.addPass(createExpandGpuSchedulePass());
    kernels.addPass(createExpandGpuMathPass());
  }
  addMathApproximation(kernels);
  addKernelEmulation(kernels);
  // Accesses merge only where their addresses are seen to share a value.
  kernels.addPass(createCSEPass());
  if (hasGpu) {
    kernels.addPass(createSimplifyGpuOpsPass());
    kernels.addPass(createLowerGpuMemoryPass());
    kernels.addPass(createEmulateIntegersPass());
  }
}

/// Takes kernels on tensors; leaves LLVM functions, and shaders that those launch. Host code is not
/// touched. A pass for one family of targets leaves the others' kernels alone.
static void addCodegen(PassList &pm, const PipelineOptions &options) {
  addThreads(pm, options);
  PassList &kernelsModule = eachVariant(pm).nest<ModuleOp>();
  PassList &kernels = kernelsModule.nest<sw::KernelOp>();
  if (hasFamily(options, Family::Vulkan))
    kernelsModule.addPass(createLowerToSpirvPass());
  if (hasFamily(options, {Family::Amdgpu, Family::Cuda}))
    kernelsModule.addPass(createLowerLaunchesToLLVMPass());
  if (hasFamily(options, {Family::Cpu, Family::Npu})) {
    kernels.addPass(createLowerCpuMmaPass());
    kernels.addPass(memref::createFoldMemRefAliasOpsPass());
    kernelsModule.addPass(createLowerCpuKernelAbiPass());
  }
  kernelsModule.addPass(createLowerKernelsToLLVMPass());
}

/// Takes host code on buffers; leaves each variant as one LLVM module and its data.
static void addHal(PassList &pm, const PipelineOptions &) {
  PassList &variants = eachVariant(pm);
  variants.addPass(createLayOutDataPass());
  addHostEmulation(variants);
  variants.addPass(createLowerHostPass());
  variants.addPass(createLinkVariantPass());
}

namespace {
/// A compile runs MLIR's verifier only at the gates: after every pass it would take half the time.
struct VerifyOps : PassWrapper<VerifyOps, OperationPass<ModuleOp>> {
  StringRef getArgument() const override { return "verify-ops"; }
  void runOnOperation() override {
    if (failed(verify(getOperation())))
      signalPassFailure();
    markAllAnalysesPreserved();
  }
};
} // namespace

static void gateInput(PassList &pm) {
  pm.addPass(std::make_unique<VerifyOps>());
  pm.addPass(createVerifyInputPass());
}

template <auto CreatePass>
static void gateVariants(PassList &pm) {
  pm.addPass(std::make_unique<VerifyOps>());
  eachVariant(pm).addPass(CreatePass());
}

PipelineOptions getPipelineOptions(ModuleOp program, const std::vector<std::string> &given) {
  PipelineOptions own;
  for (ModuleOp variant : program.getOps<ModuleOp>())
    if (sw::TargetAttr target = getTarget(variant))
      own.targets.push_back(target.getName().str());
  return own.targets.empty() ? PipelineOptions{given} : own;
}

ArrayRef<Phase> getPhases() {
  static constexpr Phase kPhases[] = {
      {"input", addInput, gateInput},
      {"flow", addFlow, gateVariants<createVerifyFlowPass>},
      {"stream", addStream, gateVariants<createVerifyStreamPass>},
      {"codegen", addCodegen, gateVariants<createVerifyCodegenPass>},
      {"hal", addHal, gateVariants<createVerifyHalPass>},
  };
  return kPhases;
}

void addPhases(OpPassManager &pm, ArrayRef<Phase> phases, const PipelineOptions &options) {
  PassList passes;
  for (const Phase &phase : phases) {
    phase.addPasses(passes, options);
    phase.addGate(passes);
  }
  passes.moveTo(pm);
}

bool addPhasesUpTo(CodegenStage stage, OpPassManager &pm, ArrayRef<Phase> phases,
                   const PipelineOptions &options) {
  ArrayRef<Phase> before =
      phases.take_until([](const Phase &x) { return x.addPasses == addCodegen; });
  addPhases(pm, before, options);
  PassList passes;
  (stage == CodegenStage::Designs ? addDesigns : addThreads)(passes, options);
  passes.addPass(std::make_unique<VerifyOps>());
  passes.moveTo(pm);
  return before.size() < phases.size();
}

} // namespace stepwell
