#include "compiler/Input/Tosa/Passes.h"

namespace stepwell {

void addTosaConversion(OpPassManager &pm) { pm.addPass(createConvertTosaPass()); }

} // namespace stepwell
