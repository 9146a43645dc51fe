#include "compiler/Input/LinalgExt/Passes.h"

namespace stepwell {

void registerLinalgExtDialects(DialectRegistry &registry) {}

void addLinalgExtConversion(OpPassManager &pm) {}

} // namespace stepwell
