// What the files of rules for IREE's ops share.

#ifndef STEPWELL_SIMULATOR_OPS_IREE_H
#define STEPWELL_SIMULATOR_OPS_IREE_H

#include "compiler/Input/Iree/IreeOps.h"
#include "simulator/Ops/Ops.h"

namespace stepwell::sim {

void addAmdAieRules(Rules &rules);
void addIreeDispatchRules(Rules &rules);
void addIreeGpuRules(Rules &rules);
/// Must follow the rules of `func`.
void addIreeMicrokernelRules(Rules &rules);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_OPS_IREE_H
