// The compiler's phases, in order.

#ifndef STEPWELL_COMPILER_PIPELINE_H
#define STEPWELL_COMPILER_PIPELINE_H

#include "compiler/Dialect/Sw.h"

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

} // namespace stepwell

#endif // STEPWELL_COMPILER_PIPELINE_H
