// A few rows against large weights that are contiguous along k. This is bound by memory, so the rhs
// is read once, where it is. Each result is a dot product of two contiguous runs: a few columns
// stay in L1 while every tile of rows passes over them, and meanwhile the next few are fetched.

#include "compiler/Codegen/CPU/Matmul.h"
#include "compiler/Codegen/CPU/Microkernel.h"
#include "compiler/Codegen/CPU/Nibbles.h"
#include "compiler/Codegen/CPU/Pack.h"
#include "compiler/Dialect/ElementTypes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

#include <numeric>

namespace stepwell {
namespace {

/// Blocks of k start at multiples of this.
constexpr int64_t kDepthUnit = 64;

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
  /// From one column of the tile to the next, in the rhs.
  Index gap;
  /// Divides the depth of every block.
  int64_t depthMultiple;
  /// If it is set, each whole trip of the lhs has been prepared for it.
  const NibbleProduct *nibbles;
  /// Runs once a trip of the loop, which covers about one cache line of each column.
  function_ref<void(Index k)> everyTrip;

  void emit() {
    for (int64_t column : llvm::seq(columns))
      starts.push_back(block.rhs.from(column == 0 ? 0 : min(column, realColumns - 1) * gap, 0));
    int64_t length = instruction.lanes * instruction.k;
    bool isOneComputedRow = rows == 1 && block.rhs.gather;
    int64_t steps =
        std::clamp<int64_t>(countPerLine(block.rhs.origin) / length, 1, rows == 1 ? 4 : 2);
    // A trip that lies in one group of weights needs one scale.
    while (block.rhs.gather && steps > 1 &&
           (steps * length > kDepthUnit || !block.rhs.gather->input->holdsVectors(steps * length)))
      steps /= 2;
    int64_t span = steps * length;
    int64_t count = rows * columns;
    int64_t sets = count <= 4 && !isOneComputedRow ? std::min<int64_t>(steps, 2) : 1;

    Type sumType = block.output.origin.getElementType();
    Values sums(count * sets, repeat(b, zeroOf(b, sumType), instruction.lanes));
    Index whole = roundDown(block.depth, steps * length);
    sums = emitFor(b, 0, whole, steps * length, sums, [&](Index k, ValueRange before) {
      everyTrip(k);
      Values after(before);
      if (isOneComputedRow)
        for (auto [column, sum] : llvm::zip_equal(starts, after))
          sum = nibbles ? nibbles->accumulate(block.lhs.at(0, k), column.from(0, k), sum)
                        : addColumn(block.lhs.from(0, k), column.from(0, k), span, sum);
      else
        for (int64_t step : llvm::seq(steps))
          emitStep(k, {step * length, span}, nullptr,
                   MutableArrayRef(after).slice(step % sets * count, count));
      return after;
    });
    for (int64_t i : llvm::seq(count, sets * count))
      sums[i % count] = add(b, sums[i % count], sums[i]);
    sums.truncate(count);
    if (depthMultiple % span == 0)
      return store(sums);
    // The last vector is moved back to end with the block, less the lanes that are done.
    sums = emitFor(b, whole, block.depth, length, sums, [&](Index k, ValueRange before) {
      Index moved = min(k, block.depth - length);
      Values after(before);
      emitStep(moved, {0}, createMask(b, length, k - moved, length), after);
      return after;
    });
    store(sums);
  }

  Value read(const Factor &from, Gather::Offset ahead) {
    int64_t length = instruction.lanes * instruction.k;
    Value vector = from.gather ? from.gather->read({0}, ahead, length)
                               : loadVector(b, from.origin + ahead.offset, length);
    return widen(b, vector, getScalarType(b.getContext(), instruction.operand), from.isUnsigned);
  }

  /// Adds `span` products of one row and one column. A scale that all of these weights share is
  /// applied once, to their sum.
  Value addColumn(const Factor &lhs, const Factor &column, int64_t span, Value sum) {
    int64_t length = instruction.lanes * instruction.k;
    Value scale;
    Value part;
    for (int64_t ahead = 0; ahead < span; ahead += length) {
      Value weights = read(column, {ahead, span});
      Value row = read(lhs, {ahead, span});
      auto [unscaled, own] = splitScale(weights);
      if (own && !scale) {
        scale = own;
        part = arith::MulFOp::create(b, row, unscaled);
      } else if (own && own == scale) {
        part = emitMma(b, instruction, row, unscaled, part);
      } else {
        sum = emitMma(b, instruction, row, weights, sum);
      }
    }
    return scale ? emitMma(b, instruction, repeat(b, scale, length), part, sum) : sum;
  }

  void emitStep(Index k, Gather::Offset ahead, Value mask, MutableArrayRef<Value> sums) {
    auto load = [&](const Factor &start) -> Value {
      Value vector = read(start.from(0, k), ahead);
      return mask ? arith::SelectOp::create(b, mask, vector, zeroOf(b, vector.getType())) : vector;
    };
    Values rhs;
    for (const Factor &start : starts)
      rhs.push_back(load(start));
    for (int64_t row : llvm::seq(rows)) {
      Value lhs = load(block.lhs.from(row, 0));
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

  std::vector<Factor> starts = {};
};

} // namespace

static void emitTiles(const Matmul &matmul, const CpuInstruction &instruction, RegisterTile tile,
                      const NibbleProduct *nibbles = nullptr) {
  Emitter &b = matmul.b;
  Type operandType = getScalarType(b.getContext(), instruction.operand);
  int64_t operandBytes = getElementBytes(operandType);
  int64_t line = countPerLine(matmul.rhs.origin);

  Index rowTiles = ceilDiv(matmul.m, tile.rows);
  Index lhsInL2 = matmul.machine.l2Bytes / 4 / (matmul.m * operandBytes);
  Index rhsInL1 = matmul.machine.l1Bytes / 2 / (tile.vectors * kCacheLineBytes) * line;
  constexpr int64_t kShortestRun = 512;
  Split depth = matmul.splitDepth(select(rowTiles > 1, min(lhsInL2, rhsInL1), lhsInL2),
                                  kShortestRun, kDepthUnit);
  Index workers = matmul.countUsefulWorkers();
  constexpr int64_t kItemsPerWorker = 8;
  Index leastParts = select(workers > 1, ceilDiv(workers * kItemsPerWorker, matmul.batches), 1);
  if (matmul.keepsSums)
    leastParts = max(leastParts, ceilDiv(matmul.m * matmul.n * getElementBytes(matmul.sumType),
                                         matmul.machine.l2Bytes / 2));
  Split columns = matmul.splitColumns(workers, leastParts, tile.vectors);

  // A copy of the lhs is aligned and already widened, which repays itself over enough columns.
  bool packsLhs =
      nibbles || !matmul.lhs.isContiguousAlongDepth() || !(matmul.n <= 4 * tile.vectors).is(true);
  Index rowStride = depth.longest() + kCacheLineBytes / operandBytes;
  // One row has no arithmetic to hide a far fetch behind, and looks only a few lines ahead.
  bool isOneRow = tile.rows == 1;
  constexpr int64_t kNearLines = 4;

  int64_t depthMultiple = std::gcd(matmul.k.known().value_or(1), kDepthUnit);
  while (matmul.rhs.gather && depthMultiple < kDepthUnit &&
         matmul.rhs.gather->input->depth.endsInMultipleOf(2 * depthMultiple))
    depthMultiple *= 2;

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
      Output output = block.output.from(0, column);
      output.columnStride = output.columnStride * gap;
      matmul.forEachRowTile(tile.rows, [&](Index row, int64_t height) {
        Factor next = {
            rhs.at(0, isOneRow ? Index(kNearLines * line)
                               : rhs.wideStride + row / tile.rows * block.depth * share / kWhole),
            rhs.wideStride * gap, rhs.depthStride};
        auto everyTrip = [&](Index k) {
          // Unpacking weights of less than a byte is slow enough for the hardware to keep ahead.
          if (isOneRow && line > kCacheLineBytes)
            return;
          for (int64_t i : llvm::seq(tile.vectors))
            prefetch(b, next.at(i, share.is(kWhole) ? k : k * share / kWhole),
                     isOneRow ? Cache::L1 : Cache::L2);
        };
        Matmul::Block corner = {block.lhs.from(row, 0), rhs, output.from(row, 0), block.depth};
        DotTile{b,           instruction, corner,        height,  tile.vectors,
                realColumns, gap,         depthMultiple, nibbles, everyTrip}
            .emit();
      });
    });
  };

  Address scratch;
  Index scratchSize = packsLhs ? matmul.m * rowStride : 0;
  auto setUp = [&] { scratch = allocateScratch(b, operandType, scratchSize); };
  auto emitPart = [&](Index batch, Index first, Index last, const Matmul::Kept &kept) {
    emitFor(b, 0, matmul.countBlocks(depth), 1, [&](Index number) {
      Matmul::Block block = matmul.getBlock(batch, depth, number, kept);
      Factor row = block.lhs;
      if (packsLhs)
        block.lhs = packRows(b, row, matmul.m, block.depth, scratch, rowStride, 1);
      if (nibbles)
        emitFor(b, 0, roundDown(block.depth, nibbles->span), nibbles->span,
                [&](Index k) { nibbles->prepare(row.from(0, k), block.lhs.at(0, k)); });
      emitBlock(block, first, last);
    });
  };
  matmul.forEachPart(workers, columns, setUp, emitPart);
}

void emitDotProducts(const Matmul &matmul, const CpuInstruction &instruction, RegisterTile tile) {
  std::optional<NibbleProduct> nibbles =
      equal(matmul.m, 1).is(false) ? std::nullopt : NibbleProduct::match(matmul, instruction);
  // One row leaves registers for more columns, and memory is faster when read in more places.
  // An rhs that is computed takes registers for that, and more if it is unpacked from parts of
  // bytes.
  int64_t most = !matmul.rhs.gather                                   ? 8
                 : countPerLine(matmul.rhs.origin) <= kCacheLineBytes ? 4
                 : nibbles && nibbles->takesBytes                     ? 2
                                                                      : 1;
  int64_t columns =
      std::min({matmul.n.known().value_or(INT64_MAX), most, tile.rows == 1 ? tile.vectors : most});
  Matmul oneRow = matmul;
  oneRow.m = 1;
  emitIf(
      matmul.b, equal(matmul.m, 1),
      [&] {
        emitTiles(oneRow, nibbles ? nibbles->instruction : instruction, {1, columns},
                  nibbles ? &*nibbles : nullptr);
      },
      [&] { emitTiles(matmul, instruction, tile); });
}

} // namespace stepwell
