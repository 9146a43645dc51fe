#include "compiler/Constants/Passes.h"

namespace stepwell {

void addGlobalsConversion(OpPassManager &pm) { pm.addPass(createConvertGlobalsPass()); }

void addConstantEvaluation(OpPassManager &pm) {
  // First, because what it returns may be the start of more work on constants.
  pm.addPass(createEvaluateInitializerPass());
  pm.addPass(createSplitConstantWorkPass());
  pm.addPass(createEvaluateConstantsPass());
  pm.addPass(createHoistConstantsPass());
}

void addConstantPacking(OpPassManager &pm) { pm.addPass(createPackConstantsPass()); }

} // namespace stepwell
