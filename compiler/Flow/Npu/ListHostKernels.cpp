// Says of each kernel that an NPU's host must run why the array does not.

#include "compiler/Flow/Npu/Work.h"
#include "compiler/Flow/Passes.h"
#include "compiler/Schedule/Npu.h"

namespace stepwell {
#define GEN_PASS_DEF_LISTHOSTKERNELSPASS
#include "compiler/Flow/Passes.h.inc"

static std::string explainHostKernel(sw::KernelOp kernel) {
  std::string reason = "it only moves, pads or converts elements";
  for (Operation &op : kernel.front()) {
    if (!computes(&op))
      continue;
    reason = findNpuObstacle(&op);
    if (!reason.empty())
      return reason;
    reason = "its inputs do not run along its result's rows, or the CPU needs them too";
  }
  return reason;
}

namespace {
struct ListHostKernels : impl::ListHostKernelsPassBase<ListHostKernels> {
  void runOnOperation() override {
    markAllAnalysesPreserved();
    if (!findNpuChip(getTarget(getOperation())))
      return;
    for (auto kernel : getKernelsModule(getOperation()).getOps<sw::KernelOp>())
      if (!isa_and_present<sw::NpuScheduleAttr>(kernel.getScheduleAttr()))
        emitRemark(kernel.getLoc()) << "the kernel " << kernel.getName()
                                    << " runs on the CPU: " << explainHostKernel(kernel);
  }
};
} // namespace
} // namespace stepwell
