#include "compiler/Codegen/Math/Passes.h"

namespace stepwell {

void addMathApproximation(OpPassManager &pm) { pm.addPass(createApproximateMathPass()); }

} // namespace stepwell
