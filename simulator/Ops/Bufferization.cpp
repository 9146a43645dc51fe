#include "simulator/Ops/Ops.h"

namespace stepwell::sim {

void addBufferizationRules(Rules &rules) {}

} // namespace stepwell::sim
