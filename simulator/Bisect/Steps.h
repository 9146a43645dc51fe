// Compiles a program one pass at a time, and keeps the IR after each.

#ifndef STEPWELL_SIMULATOR_BISECT_STEPS_H
#define STEPWELL_SIMULATOR_BISECT_STEPS_H

#include "compiler/Compiler.h"
#include "simulator/Bisect/Bisection.h"

namespace stepwell::sim {

struct CompileSteps {
  /// With no forms. The first is the program as written, and one that failed is the last. A pass
  /// that changed nothing shares the module of the one before. Empty if the program is at fault.
  std::vector<Snapshot> snapshots;
  CompileResult result;
};

CompileSteps compileInSteps(const BisectRequest &request, MLIRContext &context);
/// With `options` in place of the request's target and tuning.
CompileSteps compileInSteps(const BisectRequest &request, const CompileOptions &options,
                            MLIRContext &context);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_BISECT_STEPS_H
