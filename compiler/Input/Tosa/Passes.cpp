#include "compiler/Input/Tosa/Passes.h"

namespace stepwell {

void addTosaConversion(PassList &pm) { pm.addPass(createConvertTosaPass()); }

} // namespace stepwell
