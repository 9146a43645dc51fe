// Bisects Stepwell's own compile of a program.

#ifndef STEPWELL_SIMULATOR_BISECT_OWNPIPELINE_H
#define STEPWELL_SIMULATOR_BISECT_OWNPIPELINE_H

#include "simulator/Bisect/Bisection.h"

namespace stepwell::sim {

/// The program is the request's one file.
BisectResult bisectProgram(const BisectRequest &request, MLIRContext &context);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_BISECT_OWNPIPELINE_H
