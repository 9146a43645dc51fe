#include "simulator/GpuProgram.h"

#include "compiler/Compilation.h"
#include "simulator/UserKernels.h"

namespace stepwell::sim {

OwningOpRef<ModuleOp> compileToThreads(MLIRContext &context, StringRef source, StringRef name,
                                       const CompileOptions &options, std::string &diagnostics) {
  OwningOpRef<ModuleOp> threads;
  auto run = [&](ModuleOp program, ArrayRef<Phase> phases) {
    PassManager pm(&context);
    pm.enableVerifier(false);
    if (!hasThreads(program) && !addPhasesUpTo(CodegenStage::Threads, pm, phases,
                                               getPipelineOptions(program, options.targets)))
      program.emitError(
          "this program has no threads left to simulate; give it as it was before codegen");
    else if (succeeded(pm.run(program)))
      threads = program.clone();
    // That ends the compile.
    return failure();
  };
  CompileResult result = compileIn(context, source, name, options, run);
  // With threads, the only error is that the compile was ended.
  if (!threads || !result.diagnostics.starts_with("error:"))
    diagnostics = result.diagnostics;
  return threads;
}

} // namespace stepwell::sim
