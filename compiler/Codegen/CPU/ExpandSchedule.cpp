// Replaces a kernel's linalg ops by the grids and loops that its schedule describes. For a matmul:
//   if (m <= most_rows_in_place) read the rhs in place, else pack it a block at a time
// With static sizes only one side is emitted; with dynamic ones, each launch decides.

#include "compiler/Codegen/CPU/Matmul.h"
#include "compiler/Codegen/CPU/Plain.h"
#include "compiler/Codegen/Passes.h"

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
    Operation *mainOp = getMainOp(kernel);
    auto plain = dyn_cast_if_present<sw::PlainScheduleAttr>(kernel.getScheduleAttr());
    if (auto schedule = dyn_cast_if_present<sw::MatmulScheduleAttr>(kernel.getScheduleAttr())) {
      expandMatmul(mainOp, schedule);
      auto isTensor = llvm::IsaPred<TensorType>;
      for (Operation &op : llvm::make_early_inc_range(llvm::reverse(kernel.front())))
        if (llvm::any_of(op.getOperandTypes(), isTensor) ||
            llvm::any_of(op.getResultTypes(), isTensor))
          op.erase();
      kernel->setAttr(sw::SwDialect::kTunedAttr, UnitAttr::get(&getContext()));
    }
    for (linalg::LinalgOp op : llvm::to_vector(kernel.getOps<linalg::LinalgOp>())) {
      // An insertion has no loops of its own to schedule; its copy appears with bufferization.
      bool isScheduled = op == mainOp && plain && plain.getTiles().size() == op.getNumLoops();
      Emitter b(op.getLoc(), op);
      if (failed(emitPlain(b, op, isScheduled ? plain : nullptr)))
        return signalPassFailure();
      op.erase();
    }
    kernel.removeScheduleAttr();
  }
};
} // namespace
} // namespace stepwell
