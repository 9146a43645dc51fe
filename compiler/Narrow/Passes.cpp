#include "compiler/Narrow/Passes.h"

namespace stepwell {

void addTypeLegalization(OpPassManager &pm) {}

void addKernelEmulation(OpPassManager &pm) {}

void addHostEmulation(OpPassManager &pm) {}

} // namespace stepwell
