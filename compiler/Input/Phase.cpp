#include "compiler/Constants/Passes.h"
#include "compiler/Input/Iree/Passes.h"
#include "compiler/Input/LinalgExt/Passes.h"
#include "compiler/Input/Passes.h"
#include "compiler/Input/Tosa/Passes.h"
#include "compiler/Narrow/Passes.h"
#include "compiler/Pipeline.h"

namespace stepwell {

/// Takes a program as written; leaves public functions of generics on tensors, and their checks.
void addInput(OpPassManager &pm, const PipelineOptions &) {
  addIreeConversion(pm);
  eachFunction(pm).addPass(createNoteOriginsPass());
  addTosaConversion(pm);
  pm.addPass(createVerifySourcePass());
  addLinalgExtConversion(pm);

  // Before inlining, which copies functions of one block.
  eachFunction(pm).addPass(createLowerControlFlowPass());
  pm.addPass(createInlineCallsPass());
  eachFunction(pm).addPass(createResolveRanksPass());
  addGlobalsConversion(pm);
  eachFunction(pm).addPass(createExpandTensorOpsPass());
  addTypeLegalization(pm);

  OpPassManager &functions = eachFunction(pm);
  functions.addPass(createExpandArithmeticPass());
  addUntiling(functions);
  // Nothing has folded yet, since folding assumes that a program is right.
  functions.addPass(createInsertChecksPass());
  functions.addPass(createDecomposePass());
  functions.addPass(createResolveSizesPass());
  addCleanup(functions);
  // Folding can bring back what was decomposed.
  functions.addPass(createDecomposePass());
  functions.addPass(createRecordSignaturesPass());
}

} // namespace stepwell
