// The whole compiler, top to bottom. Each pass's file says what it does; comments here only
// explain the order.

#include "compiler/Pipeline.h"

#include "compiler/Codegen/Passes.h"
#include "compiler/Flow/Passes.h"
#include "compiler/HAL/Passes.h"
#include "compiler/Input/Passes.h"
#include "compiler/Stream/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Transforms/Passes.h"

namespace stepwell {

static void addCleanup(OpPassManager &pm) {
  // This one also erases the copy of a diagonal; `input-decompose` has its sound half.
  std::string unsound = "(anonymous namespace)::EraseIdentityLinalgOp<mlir::linalg::GenericOp>";
  pm.addPass(createCanonicalizerPass(
      GreedyRewriteConfig().setUseTopDownTraversal().setRegionSimplificationLevel(
          GreedySimplifyRegionLevel::Normal),
      unsound));
  pm.addPass(createCSEPass());
}

/// From flow on, the outer module holds one module for each target.
static OpPassManager &eachVariant(OpPassManager &pm) { return pm.nest<ModuleOp>(); }
static OpPassManager &eachFunction(OpPassManager &pm) { return pm.nest<func::FuncOp>(); }

/// Takes a program as written; leaves public functions of generics on tensors, and their checks.
static void addInput(OpPassManager &pm, const PipelineOptions &) {
  pm.addPass(createSymbolDCEPass());
  pm.addPass(createVerifySourcePass());
  pm.addPass(createConvertForeignOpsPass());
  pm.addPass(createConvertGlobalsPass());
  pm.addPass(createInlineCallsPass());

  OpPassManager &functions = eachFunction(pm);
  // First, so that arithmetic on tensors is checked like any other linalg op.
  functions.addPass(createConvertElementwiseToLinalgPass());
  functions.addPass(createInsertChecksPass());
  functions.addPass(createDecomposePass());

  addCleanup(functions);
  // Folding can bring back what was decomposed.
  functions.addPass(createDecomposePass());
  pm.addPass(createVerifyInputPass());
  eachFunction(pm).addPass(createRecordSignaturesPass());
}

/// Takes that; leaves, for each target, kernels with schedules and the dispatches that call them.
static void addFlow(OpPassManager &pm, const PipelineOptions &options) {
  pm.addPass(createCloneForTargetsPass({llvm::to_vector(options.targets)}));
  OpPassManager &variants = eachVariant(pm);
  OpPassManager &functions = eachFunction(variants);
  functions.addPass(createFoldIntoContractionsPass());
  // After folding, which decides which constants contractions read.
  functions.addPass(createSplatToFillPass());
  variants.addPass(createOutlineKernelsPass());
  variants.addPass(createSelectSchedulesPass());
  variants.addPass(createPackConstantsPass());
  eachFunction(variants).addPass(createCSEPass());
}

/// Takes host code on tensors; leaves it on buffers. Kernels are not touched.
static void addStream(OpPassManager &pm, const PipelineOptions &) {
  OpPassManager &functions = eachFunction(eachVariant(pm));
  functions.addPass(createAssignBuffersPass());
  functions.addPass(createPlanArenaPass());
  addCleanup(functions);
}

/// Takes kernels on tensors; leaves LLVM functions. Host code is not touched.
static void addCodegen(OpPassManager &pm, const PipelineOptions &) {
  OpPassManager &kernelsModule = eachVariant(pm).nest<ModuleOp>();
  OpPassManager &kernels = kernelsModule.nest<sw::KernelOp>();
  kernels.addPass(createBufferizeKernelPass());
  kernels.addPass(createExpandCpuSchedulePass());
  kernels.addPass(createCSEPass());
  kernels.addPass(createLowerCpuMmaPass());
  kernels.addPass(memref::createFoldMemRefAliasOpsPass());
  kernelsModule.addPass(createLowerCpuKernelAbiPass());
  kernelsModule.addPass(createLowerKernelsToLLVMPass());
}

/// Takes host code on buffers; leaves each variant as one LLVM module and its data.
static void addHal(OpPassManager &pm, const PipelineOptions &) {
  OpPassManager &variants = eachVariant(pm);
  variants.addPass(createLayOutDataPass());
  variants.addPass(createLowerHostPass());
  variants.addPass(createLinkVariantPass());
}

template <auto CreatePass>
static void gateVariants(OpPassManager &pm) {
  eachVariant(pm).addPass(CreatePass());
}

ArrayRef<Phase> getPhases() {
  static constexpr Phase kPhases[] = {
      {"input", addInput, [](OpPassManager &pm) { pm.addPass(createVerifyInputPass()); }},
      {"flow", addFlow, gateVariants<createVerifyFlowPass>},
      {"stream", addStream, gateVariants<createVerifyStreamPass>},
      {"codegen", addCodegen, gateVariants<createVerifyCodegenPass>},
      {"hal", addHal, gateVariants<createVerifyHalPass>},
  };
  return kPhases;
}

} // namespace stepwell
