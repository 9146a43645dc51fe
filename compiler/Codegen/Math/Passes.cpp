#include "compiler/Codegen/Math/Passes.h"

namespace stepwell {

void addMathApproximation(OpPassManager &pm) {}

} // namespace stepwell
