// Everything after input depends on the target, so each target gets its own copy:
//   module { @f }  ->  module { module {sw.target = A} { @f }  module {sw.target = B} { @f } }
// Constants are attributes, so the copies share their data.

#include "compiler/Flow/Passes.h"
#include "compiler/Target/Target.h"

namespace stepwell {
#define GEN_PASS_DEF_CLONEFORTARGETSPASS
#include "compiler/Flow/Passes.h.inc"

namespace {
struct CloneForTargets : impl::CloneForTargetsPassBase<CloneForTargets> {
  using Base::Base;

  void runOnOperation() override {
    SetVector<sw::TargetAttr> resolved;
    for (const std::string &name : targets.empty() ? ArrayRef<std::string>(host) : *targets) {
      llvm::Expected<sw::TargetAttr> target = resolveTarget(&getContext(), name);
      if (!target) {
        emitError(UnknownLoc::get(&getContext())) << llvm::toString(target.takeError());
        return signalPassFailure();
      }
      resolved.insert(*target);
    }

    ModuleOp outer = getOperation();
    OwningOpRef<ModuleOp> program = ModuleOp::create(outer.getLoc());
    program->getBodyRegion().takeBody(outer.getBodyRegion());
    outer.getBodyRegion().emplaceBlock();
    for (sw::TargetAttr target : resolved) {
      ModuleOp variant = program->clone();
      variant->setAttr(sw::SwDialect::kTargetAttr, target);
      outer.push_back(variant);
    }
  }

  std::string host = "cpu";
};
} // namespace
} // namespace stepwell
