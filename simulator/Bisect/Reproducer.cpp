// The format is that of MLIR's crash reproducers, so other compilers' tools run it too.

#include "simulator/Bisect/Reproducer.h"

#include "compiler/Registration.h"

#include "mlir/IR/AsmState.h"
#include "mlir/Pass/PassRegistry.h"

namespace stepwell::sim {

std::string nestInModule(StringRef pass) {
  registerPasses();
  OpPassManager pm(ModuleOp::getOperationName(), OpPassManager::Nesting::Implicit);
  if (failed(parsePassPipeline(pass, pm, llvm::nulls())) || pm.size() != 1)
    return pass.str();
  std::string text;
  llvm::raw_string_ostream stream(text);
  pm.begin()->printAsTextualPipeline(stream);
  return text;
}

std::string formatReproducer(Operation *module, ArrayRef<std::string> pipelines) {
  AsmState state(module, OpPrintingFlags().enableDebugInfo(false));
  state.attachResourcePrinter("mlir_reproducer", [&](Operation *, AsmResourceBuilder &builder) {
    builder.buildString("pipeline", "builtin.module(" + llvm::join(pipelines, ",") + ")");
    builder.buildBool("disable_threading", true);
    builder.buildBool("verify_each", true);
  });
  std::string text = "// Run this with: stepwell-opt --run-reproducer FILE\n";
  llvm::raw_string_ostream stream(text);
  module->print(stream, state);
  return text + "\n";
}

} // namespace stepwell::sim
