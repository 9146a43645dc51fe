// Matmuls of a few rows against large weights. These are bound by memory, so the rhs is read once,
// where it is, in the order that it is stored. Threads split its columns.

#include "compiler/Codegen/CPU/Matmul.h"
#include "compiler/Codegen/CPU/Microkernel.h"
#include "compiler/Codegen/CPU/Pack.h"
#include "compiler/Dialect/ElementTypes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace stepwell {
static int64_t knob(const char *name, int64_t otherwise) {
  const char *v = getenv(name);
  return v ? atoll(v) : otherwise;
}

/// Reading an element of the rhs takes about as long as using it for this many rows.
constexpr int64_t kRowsPerRead = 8;

/// Cuts the columns of each batch into at least `leastParts`, and so that all threads get as many.
static Split splitColumns(const Matmul &matmul, Index workers, Index leastParts, int64_t unit) {
  Index parts = ceilDiv(roundUp(matmul.batches * leastParts, workers), matmul.batches);
  return {matmul.n, min(parts, ceilDiv(matmul.n, unit)), unit};
}

/// Runs `body` on each block of the reduction, for the columns from `first` to `last`.
static void forEachBlock(const Matmul &matmul, Index workers, const Split &columns,
                         const Split &depth, Type scratchType, Index scratchSize,
                         function_ref<void(Matmul::Block, Index first, Index last, Address)> body) {
  Emitter &b = matmul.b;
  emitGrid(b, matmul.batches * columns.parts, workers, [&](Index begin, Index end) {
    Address scratch = allocateScratch(b, scratchType, scratchSize);
    emitFor(b, begin, end, 1, [&](Index item) {
      SmallVector<Index> at = delinearize(item, {matmul.batches, columns.parts});
      Index first = columns.begin(at[1]);
      Index last = columns.end(at[1]);
      emitFor(b, 0, matmul.countBlocks(depth), 1, [&](Index block) {
        body(matmul.getBlock(at[0], depth, block), first, last, scratch);
      });
    });
  });
}

/// Runs `body` with the first row and the height of each tile.
static void forEachRowTile(const Matmul &matmul, int64_t rows,
                           function_ref<void(Index, int64_t)> body) {
  emitFor(matmul.b, 0, matmul.m, rows, [&](Index row) {
    emitSwitch(matmul.b, min(matmul.m - row, rows), matmul.getTileHeights(rows),
               [&](int64_t height) { body(row, height); });
  });
}

// A band of a few rows of the rhs is swept from left to right, adding into the result, which stays
// in the cache. The last vector of a row is moved left to end with it, so no load needs a mask.
void emitFewRowsAlongColumns(const Matmul &matmul, const CpuInstruction &instruction,
                             RegisterTile tile) {
  Emitter &b = matmul.b;
  Type operandType = getScalarType(b.getContext(), instruction.operand);
  int64_t rhsBytes = getElementBytes(matmul.rhs.origin.getElementType());
  int64_t sumBytes = getElementBytes(getScalarType(b.getContext(), instruction.accumulator));
  int64_t width = instruction.getWidth();
  int64_t tileWidth = tile.vectors * width;

  // Few enough rows for the hardware to prefetch each; more if they are so short as to fit in L1.
  const int64_t kShallowestBand = knob("BAND", 16);
  constexpr int64_t kDeepestBand = 256;
  Index rowBytes = max(matmul.rhs.depthStride, 1) * rhsBytes;
  Split depth = matmul.splitDepth(min(matmul.machine.l1Bytes / 2 / rowBytes, kDeepestBand),
                                  kShallowestBand, 8);
  Index workers = matmul.countUsefulWorkers(kRowsPerRead);
  Index leastParts =
      ceilDiv(matmul.m * matmul.n * sumBytes, matmul.machine.l2Bytes * knob("CP", 25) / 100);
  Split columns =
      splitColumns(matmul, workers, leastParts, std::lcm(tileWidth, kCacheLineBytes / sumBytes));
  int64_t rowStride = kDeepestBand + kCacheLineBytes / getElementBytes(operandType);

  auto emitBand = [&](Matmul::Block band, Index first, Index last, Address scratch) {
    Factor lhs = packRows(b, band.lhs, matmul.m, band.depth, scratch, rowStride, instruction.k);
    auto emitTiles = [&](Index column, int64_t vectors, Value mask) {
      auto loadRhs = [&](Index k, int64_t vector) {
        // Past the band's end the lhs is zero, so any row will do.
        Values rows;
        for (int64_t i : llvm::seq(instruction.k)) {
          Index row =
              i == 0 || (matmul.k % instruction.k).is(0) ? k + i : min(k + i, band.depth - 1);
          Address from = band.rhs.at(column + vector * width, row);
          if (!mask && vector * width * rhsBytes % kCacheLineBytes == 0 && knob("PFS", 4))
            prefetch(b, from + knob("PFS", 4) * kCacheLineBytes / rhsBytes,
                     knob("PFL", 1) == 1 ? Cache::L1 : Cache::L2);
          rows.push_back(loadVector(b, from, width));
        }
        return prepareRhs(b, interleave(b, rows), band.rhs.isUnsigned, instruction);
      };
      forEachRowTile(matmul, tile.rows, [&](Index row, int64_t height) {
        Microkernel{.instruction = instruction,
                    .tile = {height, vectors},
                    .depth = roundUp(band.depth, instruction.k),
                    .lhs = lhs.from(row, 0),
                    .loadRhs = loadRhs,
                    .output = band.output.from(row, column),
                    .mask = mask,
                    .unroll = mask ? 1 : knob("SU", 2)}
            .emit(b);
      });
    };
    Index rest = first + roundDown(last - first, tileWidth);
    if (!(matmul.n < tileWidth).is(true))
      emitFor(b, first, rest, tileWidth,
              [&](Index column) { emitTiles(column, tile.vectors, {}); });
    if (matmul.n.known() && (matmul.n % tileWidth).is(0))
      return;
    bool needsMask = !matmul.n.known() || !(matmul.n % width).is(0);
    emitFor(b, rest, last, width, [&](Index column) {
      Index moved = min(column, last - width);
      emitTiles(moved, 1, needsMask ? createMask(b, width, column - moved, width) : nullptr);
    });
  };
  forEachBlock(matmul, workers, columns, depth, operandType, matmul.m * rowStride, emitBand);
}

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
    int64_t sets = rows == 1 ? std::min<int64_t>(steps, 2) : 1;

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

// Each result is a dot product of two contiguous runs. A few columns stay in L1 while every tile of
// rows passes over them, and meanwhile the next few are fetched.
void emitFewRowsAlongDepth(const Matmul &matmul, const CpuInstruction &instruction,
                           RegisterTile tile) {
  Emitter &b = matmul.b;
  Type operandType = getScalarType(b.getContext(), instruction.operand);
  int64_t operandBytes = getElementBytes(operandType);
  int64_t rhsBytes = getElementBytes(matmul.rhs.origin.getElementType());
  int64_t line = kCacheLineBytes / operandBytes;

  Index rowTiles = ceilDiv(matmul.m, tile.rows);
  Index lhsInL2 = matmul.machine.l2Bytes / 4 / (matmul.m * operandBytes);
  Index rhsInL1 = matmul.machine.l1Bytes * knob("DL1", 50) / 100 / (tile.vectors * rhsBytes);
  constexpr int64_t kShortestRun = 512;
  Split depth = matmul.splitDepth(select(rowTiles > 1, min(lhsInL2, rhsInL1), lhsInL2),
                                  kShortestRun, kCacheLineBytes);
  Index workers = matmul.countUsefulWorkers(kRowsPerRead);
  constexpr int64_t kItemsPerWorker = 4;
  Split columns = splitColumns(
      matmul, workers, select(workers > 1, ceilDiv(workers * kItemsPerWorker, matmul.batches), 1),
      tile.vectors * 4);

  // A copy of the lhs is aligned and already widened, which repays itself over enough columns.
  bool packsLhs = !matmul.lhs.depthStride.is(1) || !(matmul.n <= 4 * tile.vectors).is(true);
  Index rowStride = depth.longest() + line;

  auto emitBlock = [&](Matmul::Block block, Index first, Index last, Address scratch) {
    if (packsLhs)
      block.lhs = packRows(b, block.lhs, matmul.m, block.depth, scratch, rowStride, 1);
    // Each pass over the columns fetches its share of the next ones. In fixed point, out of 256.
    Index share = ceilDiv(256, rowTiles);
    emitFor(b, first, last, tile.vectors, [&](Index column) {
      bool areAllReal = matmul.n.known() && (matmul.n % tile.vectors).is(0);
      Index realColumns = areAllReal ? tile.vectors : min(last - column, tile.vectors);
      forEachRowTile(matmul, tile.rows, [&](Index row, int64_t height) {
        Factor next =
            block.rhs.from(column + tile.vectors, row / tile.rows * block.depth * share / 256);
        auto everyTrip = [&](Index k) {
          for (int64_t i : llvm::seq(tile.vectors))
            if (knob("PFD", 0) > 0)
              prefetch(b, block.rhs.at(column + i, k + knob("PFD", 0) / rhsBytes), Cache::L1);
            else if (knob("PFD", 0) == 0)
              prefetch(b, next.at(i, k * share / 256), Cache::L2);
        };
        Matmul::Block corner = {block.lhs.from(row, 0), block.rhs.from(column, 0),
                                block.output.from(row, column), block.depth};
        DotTile{b, instruction, corner, height, tile.vectors, realColumns, everyTrip}.emit();
      });
    });
  };
  forEachBlock(matmul, workers, columns, depth, operandType, packsLhs ? matmul.m * rowStride : 0,
               emitBlock);
}

} // namespace stepwell
