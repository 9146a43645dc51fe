#include "simulator/Ops/Ops.h"

namespace stepwell::sim {

void addMemRefRules(Rules &rules) {}

} // namespace stepwell::sim
