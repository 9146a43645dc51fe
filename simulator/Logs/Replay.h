// Rebuilds the whole IR after each pass from dumps of its parts, and hands it to bisection.

#ifndef STEPWELL_SIMULATOR_LOGS_REPLAY_H
#define STEPWELL_SIMULATOR_LOGS_REPLAY_H

#include "simulator/Bisect/Bisection.h"
#include "simulator/Logs/Dumps.h"

namespace stepwell::sim {

/// Adds one snapshot for each dump.
void replay(ArrayRef<Dump> dumps, MLIRContext &context, Bisection &bisection);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_LOGS_REPLAY_H
