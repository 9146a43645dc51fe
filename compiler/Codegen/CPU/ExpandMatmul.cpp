// Chooses the loop nest of a matmul:
//   if (m <= most_rows_in_place) read the rhs in place, else pack it a block at a time
// With static sizes only one side is emitted; with dynamic ones, each launch decides.

#include "compiler/Codegen/CPU/Matmul.h"

namespace stepwell {

static RegisterTile toTile(ArrayRef<int64_t> sides) { return {sides[0], sides[1]}; }

static bool isAlongColumns(const Factor &rhs) {
  return rhs.gather ? !rhs.gather->input->isAlongDepth : rhs.wideStride.is(1);
}

static Condition canReadInPlace(const Matmul &matmul, const CpuInstruction &instruction) {
  const Factor &rhs = matmul.rhs;
  bool alongColumns = isAlongColumns(rhs);
  int64_t lanes = alongColumns ? instruction.getWidth() : instruction.lanes * instruction.k;
  bool hasVectors =
      rhs.gather ? rhs.gather->input->holdsVectors(lanes) : alongColumns || rhs.depthStride.is(1);
  // Panels of one column are a matrix by rows.
  bool isPanels = matmul.rhsPacking && matmul.rhsPacking.getTile() > 1;
  return Condition(hasVectors && !isPanels) & ((alongColumns ? matmul.n : matmul.k) >= lanes);
}

static void emitInPlace(const Matmul &matmul, const CpuInstruction &instruction,
                        RegisterTile tile) {
  (isAlongColumns(matmul.rhs) ? emitBands : emitDotProducts)(matmul, instruction, tile);
}

void expandMatmul(Operation *op, sw::MatmulScheduleAttr schedule) {
  Emitter b(op->getLoc(), op->getBlock()->getTerminator());
  Evaluator evaluator(b, op->getParentOfType<sw::KernelOp>());
  Contraction contraction = *Contraction::match(op);
  Matmul matmul(evaluator, contraction, schedule);
  const CpuInstruction &inPlace = *findCpuInstruction(schedule.getInPlaceInstruction());
  auto emitAsScheduled = [&] {
    emitIf(
        b,
        Condition(schedule.getMostRowsInPlace() > 0) & canReadInPlace(matmul, inPlace) &
            (matmul.m <= schedule.getMostRowsInPlace()),
        [&] { emitInPlace(matmul, inPlace, toTile(schedule.getInPlaceTile())); },
        [&] {
          emitBlocked(matmul, *findCpuInstruction(schedule.getInstruction()),
                      toTile(schedule.getTile()));
        });
  };
  auto emitNest = [&] {
    if (matmul.n.known() || matmul.m.is(1))
      return emitAsScheduled();
    // One column would fill one lane of each vector, so it is computed as one row.
    Matmul transposed(evaluator, contraction,
                      sw::MatmulScheduleAttr::get(b.getContext(), schedule.getN(), schedule.getM(),
                                                  schedule.getK(), !schedule.getSwapped(),
                                                  inPlace.name, schedule.getTile(), 1, inPlace.name,
                                                  schedule.getInPlaceTile()));
    transposed.m = 1;
    transposed.partial = matmul.partial;
    emitIf(
        b, equal(matmul.n, 1) & (matmul.m > 1) & canReadInPlace(transposed, inPlace),
        [&] { emitInPlace(transposed, inPlace, {1, 4}); }, emitAsScheduled);
  };
  emitIf(b, (matmul.batches > 0) & (matmul.m > 0) & (matmul.n > 0), [&] { matmul.emit(emitNest); });
}

} // namespace stepwell
