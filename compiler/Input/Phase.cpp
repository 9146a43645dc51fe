#include "compiler/Constants/Passes.h"
#include "compiler/Input/Iree/Passes.h"
#include "compiler/Input/LinalgExt/Passes.h"
#include "compiler/Input/Passes.h"
#include "compiler/Input/Tosa/Passes.h"
#include "compiler/Narrow/Passes.h"
#include "compiler/Pipeline.h"

#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Transforms/Passes.h"

namespace stepwell {

/// Takes a program as written; leaves public functions of generics on tensors, and their checks.
void addInput(OpPassManager &pm, const PipelineOptions &) {
  pm.addPass(createSymbolDCEPass());
  pm.addPass(createVerifySourcePass());
  addIreeConversion(pm);
  addLinalgExtConversion(pm);
  addTosaConversion(pm);
  addGlobalsConversion(pm);
  pm.addPass(createInlineCallsPass());
  addTypeLegalization(pm);

  OpPassManager &functions = eachFunction(pm);
  // First, so that arithmetic on tensors is checked like any other linalg op.
  functions.addPass(createConvertElementwiseToLinalgPass());
  functions.addPass(createInsertChecksPass());
  functions.addPass(createDecomposePass());

  addCleanup(functions);
  // Folding can bring back what was decomposed.
  functions.addPass(createDecomposePass());
  pm.addPass(createVerifyInputPass());
  eachFunction(pm).addPass(createRecordSignaturesPass());
}

} // namespace stepwell
