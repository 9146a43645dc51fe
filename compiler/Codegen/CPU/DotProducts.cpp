// A few rows against large weights that are contiguous along k. This is bound by memory, so the rhs
// is read once, where it is. Each result is a dot product of two contiguous runs: a few columns
// stay in L1 while every tile of rows passes over them, and meanwhile the next few are fetched.

#include "compiler/Codegen/CPU/Matmul.h"
#include "compiler/Codegen/CPU/Microkernel.h"
#include "compiler/Codegen/CPU/Pack.h"
#include "compiler/Dialect/ElementTypes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace stepwell {
namespace {

/// A tile of dot products, with vectors along k.
struct DotTile {
  Emitter &b;
  const CpuInstruction &instruction;
  /// The lhs is of the instruction's type, or can be widened to it.
  Matmul::Block block;
  int64_t rows;
  int64_t columns;
  /// How many of `columns` exist. The rest repeat the last, and are not stored.
  Index realColumns;
  /// Runs once a trip of the loop, which covers about one cache line of each column.
  function_ref<void(Index k)> everyTrip;

  void emit() {
    for (int64_t column : llvm::seq(columns))
      starts.push_back(block.rhs.at(column == 0 ? 0 : min(column, realColumns - 1), 0));
    int64_t length = instruction.lanes * instruction.k;
    int64_t line = kCacheLineBytes / getElementBytes(starts.front().getElementType());
    int64_t steps = std::clamp<int64_t>(line / length, 1, rows == 1 ? 4 : 2);
    int64_t count = rows * columns;
    int64_t sets = count <= 4 ? std::min<int64_t>(steps, 2) : 1;

    Type sumType = block.output.origin.getElementType();
    Values sums(count * sets, repeat(b, zeroOf(b, sumType), instruction.lanes));
    Index whole = roundDown(block.depth, steps * length);
    sums = emitFor(b, 0, whole, steps * length, sums, [&](Index k, ValueRange before) {
      everyTrip(k);
      Values after(before);
      for (int64_t step : llvm::seq(steps))
        emitStep(k + step * length, nullptr,
                 MutableArrayRef(after).slice(step % sets * count, count));
      return after;
    });
    for (int64_t i : llvm::seq(count, sets * count))
      sums[i % count] = add(b, sums[i % count], sums[i]);
    sums.truncate(count);
    // The last vector is moved back to end with the block, less the lanes that are done.
    sums = emitFor(b, whole, block.depth, length, sums, [&](Index k, ValueRange before) {
      Index moved = min(k, block.depth - length);
      Values after(before);
      emitStep(moved, createMask(b, length, k - moved, length), after);
      return after;
    });
    store(sums);
  }

  void emitStep(Index k, Value mask, MutableArrayRef<Value> sums) {
    auto load = [&](Address from, bool isUnsigned) -> Value {
      Value vector = widen(b, loadVector(b, from, instruction.lanes * instruction.k),
                           getScalarType(b.getContext(), instruction.operand), isUnsigned);
      return mask ? arith::SelectOp::create(b, mask, vector, zeroOf(b, vector.getType())) : vector;
    };
    Values rhs;
    for (Address start : starts)
      rhs.push_back(load(start + k, block.rhs.isUnsigned));
    for (int64_t row : llvm::seq(rows)) {
      Value lhs = load(block.lhs.at(row, k), block.lhs.isUnsigned);
      for (auto [vector, sum] : llvm::zip_equal(rhs, sums.slice(row * columns, columns)))
        sum = emitMma(b, instruction, lhs, vector, sum);
    }
  }

  void store(ArrayRef<Value> sums) {
    const Output &output = block.output;
    Values totals(llvm::map_range(sums, [&](Value sum) { return sumLanes(b, sum); }));
    for (int64_t column : llvm::seq(columns)) {
      emitIf(b, column == 0 ? true : column < realColumns, [&] {
        for (int64_t row : llvm::seq(rows)) {
          Address to = output.at(row, column);
          Value index = to.offset.get(b);
          auto load = [&] { return Values{memref::LoadOp::create(b, to.buffer, index)}; };
          Values before = output.initial ? emitIf(b, ~output.starts, load, output.initial) : load();
          memref::StoreOp::create(b, add(b, before.front(), totals[row * columns + column]),
                                  to.buffer, index);
        }
      });
    }
  }

  SmallVector<Address> starts = {};
};

} // namespace

static void emitTiles(const Matmul &matmul, const CpuInstruction &instruction, RegisterTile tile) {
  Emitter &b = matmul.b;
  Type operandType = getScalarType(b.getContext(), instruction.operand);
  int64_t operandBytes = getElementBytes(operandType);
  int64_t rhsBytes = getElementBytes(matmul.rhs.origin.getElementType());

  Index rowTiles = ceilDiv(matmul.m, tile.rows);
  Index lhsInL2 = matmul.machine.l2Bytes / 4 / (matmul.m * operandBytes);
  Index rhsInL1 = matmul.machine.l1Bytes / 2 / (tile.vectors * rhsBytes);
  constexpr int64_t kShortestRun = 512;
  Split depth = matmul.splitDepth(select(rowTiles > 1, min(lhsInL2, rhsInL1), lhsInL2),
                                  kShortestRun, kCacheLineBytes);
  Index workers = matmul.countUsefulWorkers();
  constexpr int64_t kItemsPerWorker = 8;
  Index leastParts = select(workers > 1, ceilDiv(workers * kItemsPerWorker, matmul.batches), 1);
  Split columns = matmul.splitColumns(workers, leastParts, tile.vectors);

  // A copy of the lhs is aligned and already widened, which repays itself over enough columns.
  bool packsLhs = !matmul.lhs.depthStride.is(1) || !(matmul.n <= 4 * tile.vectors).is(true);
  Index rowStride = depth.longest() + kCacheLineBytes / operandBytes;
  // One row has no arithmetic to hide a far fetch behind, and looks only a few lines ahead.
  bool isOneRow = tile.rows == 1;
  constexpr int64_t kNearBytes = 4 * kCacheLineBytes;

  auto emitBlock = [&](const Matmul::Block &block, Index first, Index last) {
    // Each tile of rows fetches its share of the next columns. In fixed point, out of `kWhole`.
    constexpr int64_t kWhole = 256;
    Index share = ceilDiv(kWhole, rowTiles);
    // A tile's columns lie far apart, so that from tile to tile each is one long run through
    // memory.
    Index gap = ceilDiv(last - first, tile.vectors);
    emitFor(b, first, first + gap, 1, [&](Index column) {
      Index realColumns =
          (matmul.n % tile.vectors).is(0) ? tile.vectors : ceilDiv(last - column, gap);
      Factor rhs = block.rhs.from(column, 0);
      rhs.wideStride = rhs.wideStride * gap;
      Output output = block.output.from(0, column);
      output.columnStride = output.columnStride * gap;
      matmul.forEachRowTile(tile.rows, [&](Index row, int64_t height) {
        Factor next = rhs.from(0, isOneRow ? Index(kNearBytes / rhsBytes)
                                           : block.rhs.wideStride +
                                                 row / tile.rows * block.depth * share / kWhole);
        auto everyTrip = [&](Index k) {
          for (int64_t i : llvm::seq(tile.vectors))
            prefetch(b, next.at(i, share.is(kWhole) ? k : k * share / kWhole),
                     isOneRow ? Cache::L1 : Cache::L2);
        };
        Matmul::Block corner = {block.lhs.from(row, 0), rhs, output.from(row, 0), block.depth};
        DotTile{b, instruction, corner, height, tile.vectors, realColumns, everyTrip}.emit();
      });
    });
  };

  Address scratch;
  Index scratchSize = packsLhs ? matmul.m * rowStride : 0;
  auto setUp = [&] { scratch = allocateScratch(b, operandType, scratchSize); };
  matmul.forEachPart(workers, columns, setUp, [&](Index batch, Index first, Index last) {
    emitFor(b, 0, matmul.countBlocks(depth), 1, [&](Index number) {
      Matmul::Block block = matmul.getBlock(batch, depth, number);
      if (packsLhs)
        block.lhs = packRows(b, block.lhs, matmul.m, block.depth, scratch, rowStride, 1);
      emitBlock(block, first, last);
    });
  });
}

void emitDotProducts(const Matmul &matmul, const CpuInstruction &instruction, RegisterTile tile) {
  // One row leaves registers for more columns, and memory is faster when read in more places.
  constexpr int64_t kColumnsForOneRow = 8;
  int64_t columns = std::min(matmul.n.known().value_or(INT64_MAX), kColumnsForOneRow);
  Matmul oneRow = matmul;
  oneRow.m = 1;
  emitIf(
      matmul.b, equal(matmul.m, 1), [&] { emitTiles(oneRow, instruction, {1, columns}); },
      [&] { emitTiles(matmul, instruction, tile); });
}

} // namespace stepwell
