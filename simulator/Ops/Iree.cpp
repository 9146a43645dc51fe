#include "simulator/Ops/Ops.h"

namespace stepwell::sim {

void addIreeRules(Rules &rules) {}

} // namespace stepwell::sim
