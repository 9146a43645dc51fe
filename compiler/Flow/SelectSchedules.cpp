// Asks the target's family how each kernel should run, and notes the answer on the kernel.
// Codegen only carries it out, so a schedule can be read, and edited, in the output of flow.

#include "compiler/Flow/Passes.h"
#include "compiler/Schedule/Schedule.h"
#include "compiler/Schedule/Tuned.h"
#include "compiler/Target/CpuInstructions.h"

#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {
#define GEN_PASS_DEF_SELECTSCHEDULESPASS
#include "compiler/Flow/Passes.h.inc"

/// Tuning files hold these keys, so it leaves out all that a schedule does not depend on.
static std::string getKey(sw::KernelOp kernel) {
  std::string details;
  llvm::raw_string_ostream stream(details);
  kernel.getBody().walk([&](Operation *op) {
    if (op->getNumResults() == 0 || op->hasTrait<OpTrait::ConstantLike>())
      return;
    stream << op->getName() << op->getResultTypes() << op->getAttr("indexing_maps");
  });
  return makeKernelKey(getKernelKind(kernel), kernel.getArgumentTypes(), details);
}

/// A schedule that was edited by hand may name any instruction, which is then spelled out.
static bool hasInstructions(Attribute schedule, sw::TargetAttr target) {
  auto has = [&](StringRef name) { return findCpuInstruction(name)->isAvailableOn(target); };
  return TypeSwitch<Attribute, bool>(schedule)
      .Case([&](sw::MatmulScheduleAttr x) {
        return has(x.getInstruction()) && has(x.getInPlaceInstruction());
      })
      .Case([&](sw::AttentionScheduleAttr x) { return has(x.getInstruction()); })
      .Default(true);
}

namespace {
struct SelectSchedules : impl::SelectSchedulesPassBase<SelectSchedules> {
  void runOnOperation() override {
    sw::TargetAttr target = getTarget(getOperation());
    for (auto kernel : getKernelsModule(getOperation()).getOps<sw::KernelOp>()) {
      if (kernel.getSchedule())
        continue;
      TunedChoice choice(kernel, [&] { return getKey(kernel); });
      Attribute schedule = choice.find([&](Attribute tuned) {
        return canRunAs(kernel, tuned) && hasInstructions(tuned, target);
      });
      if (!schedule)
        schedule = chooseSchedule(kernel, target);
      choice.apply(kernel, schedule, [&] { return listNeighbours(kernel, schedule); });
    }
    warnIfTuningIsUnused(getOperation());
  }
};
} // namespace
} // namespace stepwell
