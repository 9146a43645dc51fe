// The whole compiler, top to bottom. Each pass's file says what it does; comments here only
// explain the order.

#include "compiler/Pipeline.h"

#include "compiler/Codegen/Math/Passes.h"
#include "compiler/Codegen/Passes.h"
#include "compiler/Constants/Passes.h"
#include "compiler/Flow/Passes.h"
#include "compiler/HAL/Passes.h"
#include "compiler/Input/Iree/Passes.h"
#include "compiler/Input/Passes.h"
#include "compiler/Narrow/Passes.h"
#include "compiler/Stream/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Transforms/Passes.h"

namespace stepwell {

void addCleanup(OpPassManager &pm) {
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

/// Takes that; leaves, for each target, kernels with schedules and the dispatches that call them.
static void addFlow(OpPassManager &pm, const PipelineOptions &options) {
  addConstantEvaluation(pm);
  pm.addPass(createCloneForTargetsPass({llvm::to_vector(options.targets)}));
  OpPassManager &variants = eachVariant(pm);
  addEncodingResolution(variants);
  OpPassManager &functions = eachFunction(variants);
  functions.addPass(createRecognizeAttentionPass());
  functions.addPass(createFoldIntoAttentionPass());
  functions.addPass(createFoldIntoContractionsPass());
  // After folding, which decides which constants contractions read.
  functions.addPass(createSplatToFillPass());
  variants.addPass(createOutlineKernelsPass());
  variants.addPass(createSelectSchedulesPass());
  addConstantPacking(variants);
  eachFunction(variants).addPass(createCSEPass());
}

/// Takes kernels on tensors; leaves LLVM functions. Host code is not touched.
static void addCodegen(OpPassManager &pm, const PipelineOptions &) {
  OpPassManager &kernelsModule = eachVariant(pm).nest<ModuleOp>();
  OpPassManager &kernels = kernelsModule.nest<sw::KernelOp>();
  kernels.addPass(createBufferizeKernelPass());
  kernels.addPass(createExpandCpuSchedulePass());
  addMathApproximation(kernels);
  addKernelEmulation(kernels);
  kernels.addPass(createCSEPass());
  kernels.addPass(createLowerCpuMmaPass());
  kernels.addPass(memref::createFoldMemRefAliasOpsPass());
  kernelsModule.addPass(createLowerCpuKernelAbiPass());
  kernelsModule.addPass(createLowerKernelsToLLVMPass());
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

static void gateInput(OpPassManager &pm) {
  pm.addPass(std::make_unique<VerifyOps>());
  pm.addPass(createVerifyInputPass());
}

template <auto CreatePass>
static void gateVariants(OpPassManager &pm) {
  pm.addPass(std::make_unique<VerifyOps>());
  eachVariant(pm).addPass(CreatePass());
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

} // namespace stepwell
