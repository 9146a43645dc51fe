#include "compiler/Registration.h"

#include "compiler/Codegen/Math/Passes.h"
#include "compiler/Codegen/Passes.h"
#include "compiler/Constants/Passes.h"
#include "compiler/Dialect/Aie/Aie.h"
#include "compiler/Flow/Passes.h"
#include "compiler/HAL/Passes.h"
#include "compiler/Input/Iree/Passes.h"
#include "compiler/Input/LinalgExt/Passes.h"
#include "compiler/Input/Passes.h"
#include "compiler/Input/Tosa/Passes.h"
#include "compiler/Narrow/Passes.h"
#include "compiler/Pipeline.h"
#include "compiler/Stream/Passes.h"

#include "mlir/Dialect/Func/Extensions/InlinerExtension.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"

namespace stepwell {

void registerDialects(DialectRegistry &registry) {
  // All of upstream, so that an op which we cannot compile is named by the gate of input, and
  // never mistaken for a syntax error. A dialect costs nothing until a program uses it.
  registerAllDialects(registry);
  func::registerInlinerExtension(registry);
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registry.insert<sw::SwDialect, aie::AieDialect, aie::AiexDialect>();
  registerIreeDialects(registry);
  registerLinalgExtDialects(registry);
}

void registerPasses() {
  static bool isDone = false;
  if (std::exchange(isDone, true))
    return;
  registerAllPasses();
  registerInputPasses();
  registerFlowPasses();
  registerStreamPasses();
  registerCodegenPasses();
  registerHALPasses();
  registerIreePasses();
  registerLinalgExtPasses();
  registerTosaPasses();
  registerConstantsPasses();
  registerNarrowPasses();
  registerMathPasses();

  struct PhaseOptions : PassPipelineOptions<PhaseOptions> {
    ListOption<std::string> targets{*this, "targets", llvm::cl::desc("Values of --target")};
  };
  for (const Phase &phase : getPhases())
    PassPipelineRegistration<PhaseOptions>(
        (phase.name + "-phase").str(), ("Run the phase " + phase.name).str(),
        [&phase](OpPassManager &pm, const PhaseOptions &options) {
          addPhases(pm, phase, {{options.targets.begin(), options.targets.end()}});
        });
}

} // namespace stepwell
