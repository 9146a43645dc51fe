#include "compiler/Pipeline.h"
#include "compiler/Stream/Passes.h"

#include "mlir/Transforms/Passes.h"

namespace stepwell {

/// Takes host code on tensors; leaves it on buffers. Kernels are not touched.
void addStream(OpPassManager &pm, const PipelineOptions &) {
  OpPassManager &functions = eachFunction(eachVariant(pm));
  functions.addPass(createAssignBuffersPass());
  // No folding from here on: it would pass buffers through ops that do not own them.
  functions.addPass(createCSEPass());
  // While stores to globals can still be seen, and before anything asks when a size is known.
  functions.addPass(createHoistScalarsPass());
  functions.addPass(createElideCopiesPass());
  functions.addPass(createInsertFreesPass());
  functions.addPass(createPlanArenaPass());
  functions.addPass(createPlaceFencesPass());
}

} // namespace stepwell
