// What a pass changed in an op, for people to read.

#ifndef STEPWELL_SIMULATOR_BISECT_DIFF_H
#define STEPWELL_SIMULATOR_BISECT_DIFF_H

#include "simulator/Interpreter/Fault.h"

namespace stepwell::sim {

/// The lines that differ, each after "-" or "+", among a few that do not. A line whose values have
/// only been renumbered does not differ. It is cut off after about a screen or two.
std::string formatDiff(Operation *before, Operation *after);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_BISECT_DIFF_H
