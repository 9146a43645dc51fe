#include "compiler/Codegen/GPU/Mma/TileRing.h"

#include "compiler/Codegen/Common/Memory.h"
#include "compiler/Codegen/GPU/Sketches.h"
#include "compiler/Dialect/Contraction.h"
#include "compiler/Dialect/Gpu.h"
#include "compiler/Dialect/Sizes.h"

namespace stepwell {

/// A tile is cut into strips of this width, each one copy.
constexpr int64_t kStripWords = 32;

TileRing::Operand::Operand(Emitter &b, Value tensor, std::array<Index, 3> given, bool isAlongK,
                           std::array<int64_t, 2> extents)
    : buffer(viewFlat(b, getBuffer(lookThroughReshapes(tensor)), product(given)).buffer),
      sizes{given[0].get(b), given[isAlongK ? 1 : 2].get(b), given[isAlongK ? 2 : 1].get(b)},
      isAlongK(isAlongK), rows(extents[isAlongK ? 0 : 1]), columns(extents[isAlongK ? 1 : 0]) {}

TileRing::TileRing(Workgroup &workgroup, ArrayRef<Operand> operands, Factor factor, int64_t stages,
                   int64_t consumers)
    : workgroup(workgroup), b(workgroup.b), operands(operands), perWord(32 / getBits(factor)),
      stages(stages) {
  for (const Operand &operand : operands)
    tiles.push_back(workgroup.allocate(b.getI32Type(), stages * countWords(operand)).buffer);
  sketchBanks(b, "A strip of either operand, with the hardware's 128-byte swizzle",
              operands[0].rows, kStripWords,
              [](int64_t row, int64_t word) { return word ^ row % 8 * 4; });
  barriers = workgroup.allocate(b.getI32Type(), 4 * stages).buffer;
  emitIf(b, equal(workgroup.thread, 0), [&] {
    for (int64_t stage : llvm::seq(stages)) {
      sw::InitBarrierOp::create(b, barriers, getFull(stage), 1);
      sw::InitBarrierOp::create(b, barriers, getEmpty(stage), consumers / workgroup.lanes);
    }
  });
  workgroup.meet();
}

void TileRing::fill(Index turn, ArrayRef<Corner> corners) const {
  // The first time round, this names the phase before the first, and so does not wait.
  sw::AwaitPhaseOp::create(b, barriers, getEmpty(turn), ((turn / stages + 1) % 2).get(b));
  sw::ArriveOp::create(b, barriers, getFull(turn),
                       4 * (countWords(operands[0]) + countWords(operands[1])));
  for (auto [operand, corner, tile] : llvm::zip_equal(operands, corners, tiles)) {
    auto [batch, row, column] = corner;
    if (!operand.isAlongK)
      std::swap(row, column);
    for (int64_t first = 0; first < operand.columns; first += kStripWords * perWord) {
      Values position = {batch.get(b), row.get(b), (column + first).get(b)};
      Value target = (turn % stages * countWords(operand) + first / perWord * operand.rows).get(b);
      sw::CopyTileOp::create(b, operand.buffer, operand.sizes, position, tile, target, barriers,
                             getFull(turn), operand.rows, 4 / perWord);
    }
  }
}

void TileRing::awaitFull(Index turn) const {
  sw::AwaitPhaseOp::create(b, barriers, getFull(turn), (turn / stages % 2).get(b));
}

void TileRing::release(Index turn, Condition condition) const {
  emitIf(b, condition & equal(workgroup.thread % workgroup.lanes, 0),
         [&] { sw::ArriveOp::create(b, barriers, getEmpty(turn), 0); });
}

TileRing::Factors TileRing::locate(size_t number, Index turn, Index wide, int64_t k) const {
  const Operand &operand = operands[number];
  Index row = operand.isAlongK ? wide : k;
  Index word = (operand.isAlongK ? k : wide) / perWord;
  int64_t pitch = operand.rows * kStripWords;
  Index offset = turn % stages * countWords(operand) + word / kStripWords * pitch +
                 row * kStripWords + word % kStripWords;
  return {tiles[number], offset.get(b), operand.isAlongK ? nullptr : b.getI64IntegerAttr(pitch)};
}

Value TileRing::multiply(const MatrixInstruction &instruction, ArrayRef<Factors> lhs,
                         ArrayRef<Factors> rhs, Value sums) const {
  sw::FenceMmasOp::create(b);
  for (auto [x, y] : llvm::zip_equal(lhs, rhs))
    sums = sw::MmaAsyncOp::create(b, sums.getType(), instruction.name, x.source, x.index, y.source,
                                  y.index, sums, x.pitch, y.pitch);
  sw::CommitMmasOp::create(b);
  return sums;
}

} // namespace stepwell
