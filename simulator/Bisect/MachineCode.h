// Runs a compiled module where a crash cannot take bisection with it.

#ifndef STEPWELL_SIMULATOR_BISECT_MACHINECODE_H
#define STEPWELL_SIMULATOR_BISECT_MACHINECODE_H

#include "simulator/Bisect/Inputs.h"

namespace stepwell::sim {

/// Calls these functions of the module file `bytes` in turn, on one context, in a child process.
/// Leaves in `machine` what `callInTurn` and `callEntry` would, and throws as they would.
void runMachineCode(const BisectRequest &request, StringRef bytes,
                    ArrayRef<sw::SignatureAttr> calls, Machine &machine, Inputs &inputs);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_BISECT_MACHINECODE_H
