// Replaces a kernel's ops on tensors by the grids, loops and vectors that its schedule describes.

#include "compiler/Codegen/CPU/Attention.h"
#include "compiler/Codegen/CPU/Loops.h"
#include "compiler/Codegen/CPU/Matmul.h"
#include "compiler/Codegen/Passes.h"
#include "compiler/Dialect/Npu.h"
#include "compiler/Target/Target.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace stepwell {
#define GEN_PASS_DEF_EXPANDCPUSCHEDULEPASS
#include "compiler/Codegen/Passes.h.inc"

namespace {
struct ExpandCpuSchedule : impl::ExpandCpuSchedulePassBase<ExpandCpuSchedule> {
  void runOnOperation() override {
    sw::KernelOp kernel = getOperation();
    if (isGpu(getTarget(kernel)) || !kernel.getOps<sw::RunDesignOp>().empty())
      return;
    Operation *mainOp = getMainOp(kernel);
    Attribute schedule = kernel.getScheduleAttr();
    if (!mainOp || !schedule) {
      kernel.emitOpError("needs a computation and its schedule");
      return signalPassFailure();
    }
    prepareDestinations(getRootOp(kernel), mainOp);
    if (auto matmul = dyn_cast<sw::MatmulScheduleAttr>(schedule))
      expandMatmul(mainOp, matmul);
    else if (auto attention = dyn_cast<sw::AttentionScheduleAttr>(schedule))
      expandAttention(cast<sw::AttentionOp>(mainOp), attention);
    else
      expandLoops(kernel, cast<sw::LoopScheduleAttr>(schedule));

    eraseComputation(kernel);
    kernel->setAttr(sw::SwDialect::kTunedAttr, UnitAttr::get(&getContext()));
  }
};
} // namespace
} // namespace stepwell
