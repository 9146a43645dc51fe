#include "simulator/Ops/Ops.h"

namespace stepwell::sim {

void addVectorRules(Rules &rules) {}

} // namespace stepwell::sim
