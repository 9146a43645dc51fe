#include "compiler/Pipeline.h"
#include "compiler/Stream/Passes.h"

namespace stepwell {

/// Takes host code on tensors; leaves it on buffers. Kernels are not touched.
void addStream(OpPassManager &pm, const PipelineOptions &) {
  OpPassManager &functions = eachFunction(eachVariant(pm));
  functions.addPass(createAssignBuffersPass());
  functions.addPass(createPlanArenaPass());
  addCleanup(functions);
}

} // namespace stepwell
