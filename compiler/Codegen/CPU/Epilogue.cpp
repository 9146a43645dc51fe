// How a matmul's sums become the kernel's results.
//
// With nothing fused after the contraction, microkernels add straight into the result. Otherwise
// they add into scratch, and while that is in the cache one loop takes each vector of it through
//   start + sum  ->  bias, activation, change of type  ->  store
// So the fused ops are emitted twice, for a row and for its last columns, whatever the tiles are.

#include "compiler/Codegen/CPU/Matmul.h"
#include "compiler/Dialect/ElementTypes.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

#include <numeric>

namespace stepwell {

void Matmul::setUpResult(const Contraction &contraction) {
  Value result = op->getResult(0);
  Value start = contraction.getOperand(Contraction::kOutput);
  auto fill = start.getDefiningOp<linalg::FillOp>();
  Value buffer = getBuffer(result);
  bool startsInPlace =
      start.getDefiningOp<bufferization::ToTensorOp>() && getBuffer(start) == buffer;
  keepsSums = !buffer || !isa<bufferization::MaterializeInDestinationOp>(*result.user_begin()) ||
              !(startsInPlace || (fill && fill.value().getType() == sumType)) ||
              !contraction.isFlat(rowAxis.loops, Contraction::kOutput) || !columnAxis.isOneRun();
  // Sums that lie apart in the result are scattered once, and not for each block of k.
  constexpr int64_t kLongDepth = 1024;
  keepsSums |= ((output.columnStride > 1) & (k >= kLongDepth)).is(true);
  if (!keepsSums) {
    output.origin = viewAll(evaluator, result);
    // The first block of the reduction overwrites the result, so the fill need not run.
    output.initial = fill ? fill.value() : nullptr;
    return;
  }

  for (auto argument : op->getBlock()->getOps<bufferization::ToTensorOp>()) {
    auto type = cast<ShapedType>(argument.getType());
    // Threads would share bytes.
    if (argument.getWritable() && getStoredBits(type.getElementType()) < 8)
      machine.workers = 1;
    bool isInput = llvm::any_of(llvm::seq(2U), [&](unsigned input) {
      return lookThroughReshapes(contraction.getSource(input).tensor) == argument;
    });
    if (!isInput && !getPacking(type) &&
        type.getShape() == cast<ShapedType>(result.getType()).getShape())
      streamed.push_back(viewAll(evaluator, argument));
  }
}

Index Matmul::getKeptStride(const Split &columns) const {
  // Room for a last vector, which also keeps rows from starting in the same set of the cache.
  return columns.longest() + std::max(resultLanes, kCacheLineBytes / getElementBytes(sumType));
}

void Matmul::storeResults(const Position &loops, Value sums, Lanes lanes) const {
  OpOperand &start = op->getOpOperand(Contraction::kOutput);
  Position position = evaluator.getPosition(start, loops, lanes.count);
  evaluator.finish(op->getResult(0), position,
                   add(b, evaluator.read(start.get(), position, lanes), sums), lanes);
}

void Matmul::finish(Index batch, Index row, Index rows, Index column, Index columns, int64_t unit,
                    const Kept &sums) const {
  if (!keepsSums)
    return;
  CoordinateMath &math = evaluator.math;
  // Results that lie an unknown way apart are few, and would be stored one by one anyway.
  int64_t lanes = output.columnStride.known() && !n.is(1) ? resultLanes : 1;
  emitFor(b, 0, select(slices > 1, 0, rows), 1, [&](Index i) {
    Position loops = locateBatch(batch);
    rowAxis.place(math, row + i, 1, loops);
    columnAxis.forEachPiece(b, column, columns, unit, [&](const Axis::Piece &piece) {
      Address from = sums.origin + i * sums.rowStride + piece.offset;
      auto store = [&](Index at, int64_t count, Value mask) {
        Coordinate first(piece.begin + at, count > 1 ? 1 : 0, std::gcd(piece.beginUnit, count));
        columnAxis.placeInRun(math, piece.run, first, count, loops);
        Value sum = count > 1 ? loadVector(b, from + at, count)
                              : memref::LoadOp::create(b, from.buffer, (from + at).offset.get(b));
        // The lanes past the end were never written, and a sine branches on all of its lanes.
        if (mask)
          sum = arith::SelectOp::create(b, mask, sum,
                                        arith::ConstantOp::create(b, b.getZeroAttr(sum.getType())));
        storeResults(loops, sum, {count, mask});
      };
      // An activation is a long chain of steps, and one vector at a time would wait for each.
      int64_t wide = lanes == 1 ? 1 : std::max(lanes, std::gcd(piece.beginUnit, 4 * lanes));
      Index whole = roundDown(piece.length, wide);
      emitFor(b, 0, whole, wide, [&](Index at) { store(at, wide, nullptr); });
      if (piece.lengthUnit % wide == 0)
        return;
      emitFor(b, whole, piece.length, lanes, [&](Index at) {
        bool isWhole = piece.lengthUnit % lanes == 0;
        store(at, lanes, isWhole ? nullptr : createMask(b, lanes, 0, piece.length - at));
      });
    });
  });
}

void Matmul::prefetchResults(Index batch, Index row, int64_t rows, Index column,
                             int64_t columns) const {
  if (!output.columnStride.is(1) || streamed.empty())
    return;
  Index corner = resultLayout.getOffset(locateBatch(batch)) + row * output.rowStride + column;
  for (Address buffer : streamed)
    for (int64_t i : llvm::seq(rows))
      for (int64_t j = columns - 1; j >= 0; j -= countPerLine(buffer))
        prefetch(b, buffer + corner + output.rowStride * i + j, Cache::L2);
}

void Matmul::emit(function_ref<void()> emitNest) {
  if (slices.is(1))
    return emitNest();
  Index sums = m * n;
  partial = allocateScratch(b, sumType, select(slices > 1, batches * sums, 0));
  emitNest();
  emitIf(b, slices > 1, [&] {
    // Less work than this is not worth waking a thread for.
    constexpr int64_t kLeastWork = 16 << 10;
    Index workers = clamp(machine.workers, 1, batches * sums / kLeastWork);
    emitGrid(b, batchAxis.size * sums, workers, [&](Index begin, Index end) {
      emitFor(b, begin, end, 1, [&](Index item) {
        SmallVector<Index> at = delinearize(item, {batchAxis.size, m, n});
        Address first = partial + at[0] * slices * sums + item % sums;
        Values total =
            emitFor(b, 0, slices, 1, zeroOf(b, sumType), [&](Index slice, ValueRange before) {
              Index offset = first.offset + slice * sums;
              return Values{
                  add(b, before.front(), memref::LoadOp::create(b, first.buffer, offset.get(b)))};
            });
        Position loops = locateBatch(at[0]);
        rowAxis.place(evaluator.math, at[1], 1, loops);
        columnAxis.place(evaluator.math, at[2], 1, loops);
        storeResults(loops, total.front(), {});
      });
    });
  });
}

} // namespace stepwell
