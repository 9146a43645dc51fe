// Weights from parameter files, as the interpreter's tensors.

#ifndef STEPWELL_SIMULATOR_PARAMETERS_H
#define STEPWELL_SIMULATOR_PARAMETERS_H

#include "runtime/Parameters.h"
#include "simulator/Interpreter/Array.h"

namespace stepwell::sim {

/// Nothing if `value` names no parameter. Throws if the files lack it.
std::optional<Array> findParameter(const Parameters &files, Attribute value, ShapedType type);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_PARAMETERS_H
