// The compiler's phases, in order.

#ifndef STEPWELL_COMPILER_PIPELINE_H
#define STEPWELL_COMPILER_PIPELINE_H

#include "compiler/Dialect/Sw.h"
#include "compiler/PassList.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace stepwell {

struct PipelineOptions {
  /// Values of `--target`.
  std::vector<std::string> targets;
};

/// Those `given`, unless `program` has been through flow and so has its own.
PipelineOptions getPipelineOptions(ModuleOp program, const std::vector<std::string> &given);

struct Phase {
  StringRef name;
  void (*addPasses)(PassList &, const PipelineOptions &);
  /// The pass that checks what may leave the phase.
  void (*addGate)(PassList &);
};

ArrayRef<Phase> getPhases();

/// Adds each phase's passes, and then its gate.
void addPhases(OpPassManager &pm, ArrayRef<Phase> phases, const PipelineOptions &options);

/// Where an NPU's kernels are designs, and where a GPU's can be simulated.
enum class CodegenStage : uint8_t { Designs, Threads };

/// Likewise, as far as `stage`. False if `phases` start after that.
bool addPhasesUpTo(CodegenStage stage, OpPassManager &pm, ArrayRef<Phase> phases,
                   const PipelineOptions &options);

/// Canonicalizes, less what is unsound, and shares equal values.
void addCleanup(PassList &pm);

/// From flow on, the outer module holds one module for each target.
inline PassList &eachVariant(PassList &pm) { return pm.nest<ModuleOp>(); }
inline PassList &eachFunction(PassList &pm) { return pm.nest<func::FuncOp>(); }

} // namespace stepwell

#endif // STEPWELL_COMPILER_PIPELINE_H
