// The compiler's phases, in order.

#ifndef STEPWELL_COMPILER_PIPELINE_H
#define STEPWELL_COMPILER_PIPELINE_H

#include "compiler/Dialect/Sw.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/PassManager.h"

namespace stepwell {

struct PipelineOptions {
  /// Values of `--target`.
  std::vector<std::string> targets;
};

struct Phase {
  StringRef name;
  void (*addPasses)(OpPassManager &, const PipelineOptions &);
  /// The pass that checks what may leave the phase.
  void (*addGate)(OpPassManager &);
};

ArrayRef<Phase> getPhases();

/// Canonicalizes, less what is unsound, and shares equal values.
void addCleanup(OpPassManager &pm);

/// From flow on, the outer module holds one module for each target.
inline OpPassManager &eachVariant(OpPassManager &pm) { return pm.nest<ModuleOp>(); }
inline OpPassManager &eachFunction(OpPassManager &pm) { return pm.nest<func::FuncOp>(); }

} // namespace stepwell

#endif // STEPWELL_COMPILER_PIPELINE_H
