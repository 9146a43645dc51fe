// A file that reruns some passes on their input: `stepwell-opt --run-reproducer FILE`.

#ifndef STEPWELL_SIMULATOR_BISECT_REPRODUCER_H
#define STEPWELL_SIMULATOR_BISECT_REPRODUCER_H

#include "simulator/Interpreter/Fault.h"

namespace stepwell::sim {

/// A pass that a log names, as a pipeline on a module takes it.
std::string nestInModule(StringRef pass);

/// `pipelines` are those of each pass.
std::string formatReproducer(Operation *module, ArrayRef<std::string> pipelines);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_BISECT_REPRODUCER_H
