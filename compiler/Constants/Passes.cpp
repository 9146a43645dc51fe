#include "compiler/Constants/Passes.h"

namespace stepwell {

void addGlobalsConversion(PassList &pm) { pm.addPass(createConvertGlobalsPass()); }

void addConstantEvaluation(PassList &pm) {
  // First, because what it returns may be the start of more work on constants.
  pm.addPass(createEvaluateInitializerPass());
  pm.addPass(createSplitConstantWorkPass());
  pm.addPass(createEvaluateConstantsPass());
  pm.addPass(createHoistConstantsPass());
}

void addConstantPacking(PassList &pm) { pm.addPass(createPackConstantsPass()); }

} // namespace stepwell
