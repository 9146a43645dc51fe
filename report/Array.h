// An NPU's design as the page shows it: its tiles, its FIFOs, and the simulator's timeline.

#ifndef STEPWELL_REPORT_ARRAY_H
#define STEPWELL_REPORT_ARRAY_H

#include "report/Json.h"
#include "simulator/Interpreter/Machine.h"

namespace stepwell::report {

/// `device` is an `aie.device` of `program`.
json::Object describeArray(sim::Program &program, Operation *device);

} // namespace stepwell::report

#endif // STEPWELL_REPORT_ARRAY_H
