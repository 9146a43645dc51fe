#include "compiler/Codegen/GPU/TiledMatmul.h"

namespace stepwell {

TiledMatmul::TiledMatmul(Evaluator &evaluator, Operation *mainOp, ArrayRef<ArrayRef<int64_t>> mnk,
                         bool swapped, ArrayRef<int64_t> tile)
    : evaluator(evaluator), b(evaluator.b), contraction(*Contraction::match(mainOp)),
      sizes(evaluator.getLoopSizes(mainOp)),
      batches(evaluator.math, listOthers(std::ssize(sizes), mnk), sizes),
      depth(evaluator.math, mnk[2], sizes),
      sides{Side{swapped ? 1U : 0U, {evaluator.math, mnk[0], sizes}, tile[0]},
            Side{swapped ? 0U : 1U, {evaluator.math, mnk[1], sizes}, tile[1]}},
      loops(sizes.size()) {}

static Index countAlong(const TiledMatmul::Side &side) {
  return ceilDiv(side.wide.size, side.extent);
}

Index TiledMatmul::countTiles() const {
  return batches.size * countAlong(sides[0]) * countAlong(sides[1]);
}

void TiledMatmul::enterTile(Index number, int64_t band) {
  Index rows = countAlong(sides[0]);
  Index columns = countAlong(sides[1]);
  SmallVector<Index> at = delinearize(number, {batches.size, rows * columns});
  batches.locateRun(batch = at[0], 1).front().enter(loops);
  Index top = at[1] / (columns * band) * band;
  Index inBand = at[1] % (columns * band);
  Index height = (rows % band).is(0) ? band : min(rows - top, band);
  sides[0].first = (top + inBand % height) * sides[0].extent;
  sides[1].first = inBand / height * sides[1].extent;
}

Value TiledMatmul::read(const Side &side, Type type) {
  OpOperand &operand = contraction.getOp()->getOpOperand(side.input);
  return widen(b, evaluator.evaluate(operand.get(), evaluator.getPosition(operand, loops, 1), {}),
               type, contraction.isUnsigned(side.input));
}

void TiledMatmul::finish(Value sum) {
  OpOperand &destination = *contraction.getOp().getDpsInitOperand(0);
  Position position = evaluator.getPosition(destination, loops, 1);
  Value start = evaluator.evaluate(destination.get(), position, {});
  Type type = start.getType();
  sum = add(b, widen(b, start, sum.getType(), false), sum);
  if (sum.getType() != type)
    sum = isa<FloatType>(type) ? Value(arith::TruncFOp::create(b, type, sum))
                               : arith::TruncIOp::create(b, type, sum);
  evaluator.finish(contraction.getOp()->getResult(0), position, sum, {});
}

void TiledMatmul::finish(const TileLayout &layout, Index thread, ArrayRef<Value> sums) {
  Points rows = sides[0].wide.locate(sides[0].first, layout, thread, 0);
  Points columns = sides[1].wide.locate(sides[1].first, layout, thread, 1);
  forEachInside(b, rows, [&](size_t row) {
    rows[row].enter(loops);
    forEachInside(b, columns, [&](size_t column) {
      columns[column].enter(loops);
      finish(sums[row * columns.size() + column]);
    });
  });
}

} // namespace stepwell
