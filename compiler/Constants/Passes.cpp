#include "compiler/Constants/Passes.h"

namespace stepwell {

void addGlobalsConversion(OpPassManager &pm) { pm.addPass(createConvertGlobalsPass()); }

void addConstantEvaluation(OpPassManager &pm) {}

void addConstantPacking(OpPassManager &pm) { pm.addPass(createPackConstantsPass()); }

} // namespace stepwell
