// Asks the target's family how each kernel should run, and notes the answer on the kernel.
// Codegen only carries it out, so a schedule can be read, and edited, in the output of flow.

#include "compiler/Flow/Passes.h"
#include "compiler/Schedule/Schedule.h"

namespace stepwell {
#define GEN_PASS_DEF_SELECTSCHEDULESPASS
#include "compiler/Flow/Passes.h.inc"

namespace {
struct SelectSchedules : impl::SelectSchedulesPassBase<SelectSchedules> {
  void runOnOperation() override {
    for (auto kernel : getKernelsModule(getOperation()).getOps<sw::KernelOp>())
      if (!kernel.getSchedule())
        kernel.setScheduleAttr(chooseSchedule(kernel, getTarget(kernel)));
  }
};
} // namespace
} // namespace stepwell
