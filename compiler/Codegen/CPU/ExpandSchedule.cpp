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

static RegisterTile toTile(ArrayRef<int64_t> sides) { return {sides[0], sides[1]}; }

static void emitMatmul(Emitter &b, const Contraction &contraction, sw::MatmulScheduleAttr schedule,
                       Value initial) {
  Matmul matmul(b, contraction, schedule, initial);
  const CpuInstruction &inPlace = *findCpuInstruction(schedule.getInPlaceInstruction());
  bool isAlongColumns = matmul.rhs.wideStride.is(1);
  Condition canReadInPlace = isAlongColumns ? matmul.n >= inPlace.getWidth()
                                            : Condition(matmul.rhs.depthStride.is(1)) &
                                                  (matmul.k >= inPlace.lanes * inPlace.k);
  Condition readsInPlace = Condition(!matmul.rhsPacking && schedule.getMostRowsInPlace() > 0) &
                           canReadInPlace & (matmul.m <= schedule.getMostRowsInPlace());

  auto emitInPlace = isAlongColumns ? emitBands : emitDotProducts;
  emitIf(b, (matmul.batches > 0) & (matmul.m > 0) & (matmul.n > 0), [&] {
    emitIf(
        b, readsInPlace, [&] { emitInPlace(matmul, inPlace, toTile(schedule.getInPlaceTile())); },
        [&] {
          emitBlocked(matmul, *findCpuInstruction(schedule.getInstruction()),
                      toTile(schedule.getTile()));
        });
  });
}

static void expandMatmul(Operation *op, sw::MatmulScheduleAttr schedule) {
  Contraction contraction = *Contraction::match(op);
  // The first block of the reduction overwrites the result, so a fill before it is not needed.
  Value initial;
  auto fill = dyn_cast_if_present<linalg::FillOp>(op->getPrevNode());
  if (fill && fill.output() == contraction.getOperand(Contraction::kOutput)) {
    initial = fill.value();
    fill.erase();
  }
  Emitter b(op->getLoc(), op);
  emitMatmul(b, contraction, schedule, initial);
  op->erase();
}

namespace {
struct ExpandCpuSchedule : impl::ExpandCpuSchedulePassBase<ExpandCpuSchedule> {
  void runOnOperation() override {
    sw::KernelOp kernel = getOperation();
    Operation *mainOp = getMainOp(kernel);
    auto plain = dyn_cast_if_present<sw::PlainScheduleAttr>(kernel.getScheduleAttr());
    if (auto schedule = dyn_cast_if_present<sw::MatmulScheduleAttr>(kernel.getScheduleAttr())) {
      expandMatmul(mainOp, schedule);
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
