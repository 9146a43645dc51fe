// Chooses the loop nest of a matmul:
//   if (m <= most_rows_in_place) read the rhs in place, else pack it a block at a time
// With static sizes only one side is emitted; with dynamic ones, each launch decides.

#include "compiler/Codegen/CPU/Matmul.h"

namespace stepwell {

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

void expandMatmul(Operation *op, sw::MatmulScheduleAttr schedule) {
  Contraction contraction = *Contraction::match(op);
  // The first block of the reduction overwrites the result, so a fill before it is not needed.
  Value initial;
  if (auto fill = contraction.getOperand(Contraction::kOutput).getDefiningOp<linalg::FillOp>())
    initial = fill.value();
  Emitter b(op->getLoc(), op);
  emitMatmul(b, contraction, schedule, initial);
}

} // namespace stepwell
