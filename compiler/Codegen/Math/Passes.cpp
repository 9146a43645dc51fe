#include "compiler/Codegen/Math/Passes.h"

namespace stepwell {

void addMathApproximation(PassList &pm) { pm.addPass(createApproximateMathPass()); }

} // namespace stepwell
