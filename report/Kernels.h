// What the page shows of one kernel.

#ifndef STEPWELL_REPORT_KERNELS_H
#define STEPWELL_REPORT_KERNELS_H

#include "report/Explain.h"
#include "report/Json.h"

namespace stepwell::report {

/// `kernel` is on tensors, and `operands` are as for `accountForSchedule`.
json::Object describeKernel(sw::KernelOp kernel, ArrayRef<Type> operands);

/// The layouts and the banks of each kernel of `program`, which `gpu-expand-schedule` is about to
/// take.
llvm::StringMap<json::Value> sketchGpuKernels(ModuleOp program);

/// The roofs over `kernel`. Those that are not `measured` are the vendor's, or else assumed.
Limits findLimits(sw::KernelOp kernel, const std::optional<Limits> &measured);

} // namespace stepwell::report

#endif // STEPWELL_REPORT_KERNELS_H
