// From MLIR's attributes to tensors.

#ifndef STEPWELL_SIMULATOR_INTERPRETER_CONSTANTS_H
#define STEPWELL_SIMULATOR_INTERPRETER_CONSTANTS_H

#include "simulator/Interpreter/Array.h"

namespace stepwell::sim {

/// Nothing if the attribute does not hold its elements. The tensor may borrow them.
std::optional<Array> readConstant(Attribute value);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_INTERPRETER_CONSTANTS_H
