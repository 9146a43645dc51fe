// A function as the page shows it: a graph of its commands, and the lives of its temporaries.

#ifndef STEPWELL_REPORT_FUNCTION_H
#define STEPWELL_REPORT_FUNCTION_H

#include "report/HostSizes.h"
#include "report/Json.h"

namespace stepwell::report {

/// `function` is the output of the stream phase.
json::Object describeFunction(func::FuncOp function, const HostSizes &sizes);

} // namespace stepwell::report

#endif // STEPWELL_REPORT_FUNCTION_H
