#include "simulator/Ops/Ops.h"

namespace stepwell::sim {

void addAffineRules(Rules &rules) {}

} // namespace stepwell::sim
