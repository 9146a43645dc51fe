#include "compiler/Schedule/Schedule.h"

#include "compiler/Dialect/Generic.h"
#include "compiler/Schedule/CpuAttention.h"
#include "compiler/Schedule/CpuLoops.h"
#include "compiler/Schedule/CpuMatmul.h"
#include "compiler/Schedule/GpuMma.h"
#include "compiler/Schedule/Npu.h"
#include "compiler/Target/Target.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {

/// Whether `op` is the only reduction of its kernel, and each element of its result reaches one
/// element of the kernel's.
static bool canBeMatmul(Operation *op, sw::KernelOp kernel) {
  if (llvm::count_if(getNumberedOps(kernel), isReduction) != 1)
    return false;
  SetVector<Operation *> after;
  after.insert(op);
  for (size_t i = 0; i < after.size(); ++i) {
    for (OpOperand &use : after[i]->getUses()) {
      Operation *user = use.getOwner();
      auto generic = dyn_cast<linalg::GenericOp>(user);
      if (isa<tensor::PadOp, tensor::ExtractSliceOp>(user) || (generic && !isOneForOne(use)))
        return false;
      after.insert(user);
    }
  }
  return true;
}

StringRef getKernelKind(sw::KernelOp kernel) {
  Operation *op = getMainOp(kernel);
  return Contraction::match(op)       ? "contraction"
         : isReduction(op)            ? "reduction"
         : isa<linalg::GenericOp>(op) ? "elementwise"
                                      : op->getName().stripDialect();
}

static Attribute scheduleContraction(const Contraction &contraction, sw::TargetAttr target) {
  if (!isGpu(target))
    return scheduleMatmul(contraction, target);
  GpuChip chip = getGpuChip(target);
  Attribute onCores = scheduleGpuMma(contraction, chip);
  return onCores ? onCores : scheduleGpuMatmul(contraction, chip);
}

static Attribute scheduleOnGpu(sw::AttentionOp attention, const GpuChip &chip) {
  Attribute onCores = scheduleGpuMmaAttention(attention, chip);
  return onCores ? onCores : scheduleGpuAttention(attention, chip);
}

bool runsAsMatmul(const Contraction &contraction, sw::TargetAttr target) {
  return scheduleContraction(contraction, target) != nullptr;
}

/// The schedule that the author wrote, if there is one and it fits. Says so if it does not.
static Attribute followRequest(const Contraction &contraction, sw::TargetAttr target) {
  Location location = contraction.getOp().getLoc();
  std::optional<MmaRequest> request = MmaRequest::find(location);
  if (!request)
    return {};
  GpuChip chip = getGpuChip(target);
  if (Attribute schedule = scheduleAsRequested(*request, contraction, chip))
    return schedule;
  InFlightDiagnostic note = emitRemark(location);
  if (findRequested(*request, contraction, chip))
    note << "the tiles of this lowering_config do not fit ";
  else
    note << "the instruction " << request->instruction
         << " of this lowering_config is not available on ";
  note << target.getName() << ", so Stepwell chooses the schedule";
  return {};
}

Attribute chooseSchedule(sw::KernelOp kernel, sw::TargetAttr target) {
  Operation *mainOp = getMainOp(kernel);
  if (auto attention = dyn_cast<sw::AttentionOp>(mainOp))
    return isGpu(target) ? scheduleOnGpu(attention, getGpuChip(target))
                         : scheduleAttention(attention, target);
  std::optional<Contraction> contraction = Contraction::match(mainOp);
  if (contraction && canBeMatmul(mainOp, kernel))
    for (auto choose : {followRequest, scheduleContraction})
      if (Attribute schedule = choose(*contraction, target))
        return schedule;
  return isGpu(target) ? scheduleGpuLoops(kernel, getGpuChip(target))
                       : scheduleLoops(kernel, target);
}

/// Whether the kernel has the form that fusion gives: codegen knows no other.
static bool isFused(sw::KernelOp kernel) {
  Operation *root = kernel.isExternal() ? nullptr : getRootOp(kernel);
  if (!root || !llvm::equal(root->getResults(), kernel.front().getTerminator()->getOperands()) ||
      !llvm::is_contained(getNumberedOps(kernel), root))
    return false;
  return llvm::all_of(getNumberedOps(kernel), [&](Operation *op) {
    if (auto pad = dyn_cast<tensor::PadOp>(op))
      return static_cast<bool>(pad.getConstantPaddingValue());
    if (isa<tensor::InsertOp>(op))
      return isa<tensor::InsertOp>(root);
    if (updatesInMemory(op))
      return op == root && isa<linalg::GenericOp, tensor::InsertSliceOp, sw::AttentionOp>(op);
    return isReshape(op) || isa<linalg::GenericOp, linalg::FillOp, tensor::ExtractSliceOp>(op);
  });
}

static bool fitsGpu(Attribute schedule, sw::KernelOp kernel, const GpuChip &chip) {
  Operation *mainOp = getMainOp(kernel);
  return TypeSwitch<Attribute, bool>(schedule)
      .Case<sw::GpuLoopsAttr, sw::GpuTransposeAttr>([&](auto x) { return fits(x, kernel, chip); })
      .Case<sw::GpuMatmulAttr, sw::GpuMmaAttr>(
          [&](auto x) { return fits(x, mainOp, chip) && canBeMatmul(mainOp, kernel); })
      .Case<sw::GpuAttentionAttr, sw::GpuMmaAttentionAttr>(
          [&](auto x) { return fits(x, mainOp, chip); })
      .Default(false);
}

bool canRunAs(sw::KernelOp kernel, Attribute given) {
  Operation *mainOp = getMainOp(kernel);
  bool isPacked = llvm::any_of(kernel.getArgumentTypes(), getPacking);
  auto isReadable = [](Value x) { return !getPacking(x.getType()) || isOnlyLookedUp(x); };
  if (sw::TargetAttr target = getTarget(kernel); isGpu(target))
    return given && !isPacked && fitsGpu(given, kernel, getGpuChip(target));
  return given &&
         TypeSwitch<Attribute, bool>(given)
             .Case([&](sw::LoopScheduleAttr schedule) {
               return llvm::all_of(kernel.getArguments(), isReadable) &&
                      !isa<sw::AttentionOp>(mainOp) && fits(schedule, kernel);
             })
             .Case([&](sw::MatmulScheduleAttr schedule) {
               return fits(schedule, mainOp) && canBeMatmul(mainOp, kernel);
             })
             .Case([&](sw::AttentionScheduleAttr schedule) { return fits(schedule, mainOp); })
             .Default(false);
}

LogicalResult verifyScheduledVariant(ModuleOp variant) {
  if (failed(verifyTarget(variant)) || failed(verifyDispatches(variant)))
    return failure();
  for (auto kernel : getKernelsModule(variant).getOps<sw::KernelOp>()) {
    auto onArray = dyn_cast_if_present<sw::NpuScheduleAttr>(kernel.getScheduleAttr());
    if (onArray ? !fits(onArray, kernel)
                : !isFused(kernel) || !canRunAs(kernel, kernel.getScheduleAttr()))
      return kernel.emitOpError("has no schedule that fits its computation");
  }
  return success();
}

} // namespace stepwell
