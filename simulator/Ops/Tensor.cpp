#include "simulator/Ops/Ops.h"

namespace stepwell::sim {

void addTensorRules(Rules &rules) {}

} // namespace stepwell::sim
