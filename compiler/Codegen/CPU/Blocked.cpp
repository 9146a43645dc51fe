// The matmul for any size, bound by arithmetic once it is large:
//
//   for each block of columns        in parallel
//     for each block of k            the rhs's block is packed, and stays in L2
//       for each tile of rows        its strip of the lhs stays in L1
//         for each tile of columns   microkernel
//
// The result is walked along its rows, and the lhs is usually read where it is. When there are too
// few columns to go round, threads split the rows too, and first pack a costly rhs together.

#include "compiler/Codegen/CPU/Blocking.h"
#include "compiler/Codegen/CPU/Microkernel.h"
#include "compiler/Codegen/CPU/Pack.h"
#include "compiler/Schedule/CpuMatmul.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace stepwell {
namespace {

constexpr int64_t kUnroll = 8;

/// One tile of rows against a block whose rhs is panels, and where the sources of later work are.
struct Strip {
  Matmul::Block block;
  Factor nextLhs;
  Factor nextRhs;
  /// The strips of this block after this one.
  Index stripsLeft;
  /// Fetches the results of the tile that starts this many columns into the block.
  function_ref<void(Index column, int64_t rows)> prefetchResults;
  /// Whether it fills the whole panels from `source`, as it uses them.
  Condition packs;
  Factor source;
};

/// Where a block lies in the result.
struct Place {
  Index batch;
  /// As if all strips were full.
  Index row;
  Index height;
  Index column;
  Index width;
  /// Whether it completes its sums.
  Condition isLast;
  /// Whether its first strip is to fill the whole panels.
  Condition packs;
};

class BlockedMatmul : Blocking {
public:
  using Blocking::Blocking;

  void emit() {
    if (isShared.is(false))
      return emitCompute(0, blocks, {});

    // As many blocks of k at once as fit in half of L3.
    Index perBlock = matmul.batches * columns.parts * blockSize;
    Index atOnce = select(
        isShared, clamp(matmul.machine.l3Bytes / 2 / (perBlock * operandBytes), 1, blocks), blocks);
    Address shared = allocateScratch(b, operandType, select(isShared, atOnce * perBlock, 0));
    emitFor(b, 0, blocks, atOnce, [&](Index first) {
      Index last = min(first + atOnce, blocks);
      emitIf(b, isShared, [&] { emitSharedPacking(first, last, shared); });
      emitCompute(first, last, shared);
    });
  }

private:
  Address getSharedBlock(Address shared, Index block, Index batch, Index columnPart) const {
    return shared + ((block * matmul.batches + batch) * columns.parts + columnPart) * blockSize;
  }

  void emitSharedPacking(Index first, Index last, Address shared) {
    // A block is cut along k too, so that even one gives every thread some.
    SmallVector<Index> shape = {last - first, matmul.batches, columns.parts, workers};
    emitGrid(b, product(shape), workers, [&](Index begin, Index end) {
      emitFor(b, begin, end, 1, [&](Index item) {
        SmallVector<Index> at = delinearize(item, shape);
        Matmul::Block block = matmul.getBlock(at[1], depth, first + at[0]);
        Split slices = {block.depth, workers, depth.unit};
        Index column = columns.begin(at[2]);
        Index k = slices.begin(at[3]);
        packPanels(b, block.rhs.from(column, k), columns.end(at[2]) - column, slices.end(at[3]) - k,
                   getSharedBlock(shared, at[0], at[1], at[2]) + k * panelWidth, panelWidth,
                   panelStride, instruction);
      });
    });
  }

  /// A constant, so that the microkernel reaches every row from one register.
  int64_t getPackedRowStride() const {
    return (kLongestStripBytes + kCacheLineBytes) / operandBytes;
  }

  void emitCompute(Index first, Index last, Address shared) {
    SmallVector<Index> shape = {matmul.batches, rows.parts, columns.parts};
    Index ownSize = matmul.rhsPacking ? 0 : select(isShared, 0, blockSize);
    // With one block of k, a strip's sums are finished before the next strip starts.
    kept.rowStride = matmul.getKeptStride(columns);
    Index keptSize = select(blocks > 1, rows.longest(), tile.rows) * kept.rowStride;
    emitGrid(b, product(shape), workers, [&](Index begin, Index end) {
      if (matmul.keepsSums)
        kept.origin = allocateScratch(b, matmul.sumType, keptSize);
      Address own = matmul.rhsPacking ? Address() : allocateScratch(b, operandType, ownSize);
      if (!readsLhsInPlace())
        packedRows = allocateScratch(b, operandType, getRowsPackedAtOnce() * getPackedRowStride());

      emitFor(b, begin, end, 1, [&](Index item) {
        SmallVector<Index> at = delinearize(item, shape);
        Index top = rows.begin(at[1]);
        Index row = locateStrip(top);
        Index height = rows.end(at[1]) - top;
        Index column = columns.begin(at[2]);
        Index width = columns.end(at[2]) - column;
        emitFor(b, first, last, 1, [&](Index number) {
          Matmul::Block block =
              matmul.getBlock(at[0], depth, number,
                              {kept.origin + (0 - row * kept.rowStride - column), kept.rowStride});
          Condition isLast = equal(number + 1, last);
          Factor nextRhs = matmul.getBlock(at[0], depth, select(isLast, first, number + 1))
                               .rhs.from(select(isLast, column + width, column), 0);

          block.lhs = block.lhs.from(row, 0);
          block.rhs = block.rhs.from(column, 0);
          block.output = block.output.from(row, column);
          Factor source = block.rhs;
          Condition packs =
              Condition(canPackInPassing()) & equal(locateStrip(top + tile.rows) - row, tile.rows);
          if (!matmul.rhsPacking) {
            emitIf(b, ~isShared, [&] {
              Index skipped = select(packs, width / panelWidth, 0);
              packPanels(b, source.from(skipped * panelWidth, 0), width - skipped * panelWidth,
                         block.depth, own + skipped * panelStride, panelWidth, panelStride,
                         instruction);
            });
            block.rhs.origin =
                isShared.is(false)
                    ? own
                    : select(b, isShared, getSharedBlock(shared, number - first, at[0], at[2]),
                             own);
          }
          emitBlock(block, {at[0], top, height, column, width, equal(number + 1, blocks), packs},
                    source, nextRhs);
        });
      });
    });
  }

  /// By now the rhs of `block` is panels.
  void emitBlock(const Matmul::Block &block, const Place &place, const Factor &source,
                 const Factor &nextRhs) {
    Index height = place.height;
    Condition reusesStrip = Condition(matmul.keepsSums) & equal(blocks * matmul.slices, 1);
    int64_t atOnce = getRowsPackedAtOnce();
    Index origin = locateStrip(place.row);
    emitFor(b, 0, height, atOnce, [&](Index nominal) {
      Index top = locateStrip(place.row + nominal) - origin;
      Index count = locateStrip(place.row + min(nominal + atOnce, height)) - origin - top;
      Factor lhs = block.lhs.from(top, 0);
      if (lhs.gather)
        lhs.gather->wideUnit = atOnce;

      if (!readsLhsInPlace())
        lhs = packRows(b, lhs, count, block.depth, packedRows, getPackedRowStride(),
                       instruction.unsignedRhs ? instruction.lanes * instruction.k : instruction.k);
      emitFor(b, 0, atOnce == tile.rows ? Index(1) : count, tile.rows, [&](Index row) {
        Index first = origin + top + row;
        auto prefetchResults = [&](Index column, int64_t tileRows) {
          emitIf(b, Condition(matmul.keepsSums) & place.isLast, [&] {
            matmul.prefetchResults(place.batch, first, tileRows, place.column + column, panelWidth);
          });
        };
        Output sums = block.output.from(select(reusesStrip, 0, top + row), 0);
        Strip strip = {{lhs.from(row, 0), block.rhs, sums, roundUp(block.depth, instruction.k)},
                       block.lhs.from(top + count, 0),
                       nextRhs,
                       (height - nominal - row - 1) / tile.rows,
                       prefetchResults,
                       place.packs & equal(nominal + row, 0),
                       source};
        Index stripRows = min(count - row, tile.rows);
        emitSwitch(b, stripRows, heights,
                   [&](int64_t tileRows) { emitStrip(strip, tileRows, place.width); });
        emitIf(b, Condition(matmul.keepsSums) & place.isLast, [&] {
          matmul.finish(place.batch, first, stripRows, place.column, place.width, panelWidth,
                        {sums.origin, sums.rowStride});
        });
      });
    });
  }

  void emitStrip(const Strip &strip, int64_t height, Index width) {
    const Matmul::Block &block = strip.block;
    Values corrections = getRowCorrections(b, instruction, block.lhs, height, block.depth);
    Index stride = matmul.rhsPacking ? matmul.rhsPacking.getPanelSize() : panelStride;
    int64_t vectorWidth = instruction.getWidth();
    int64_t vectorLength = vectorWidth * instruction.k;

    auto emitTile = [&](Index panel, Index offset, int64_t vectors, Value mask,
                        bool packs = false) {
      Address rhs = block.rhs.origin + panel * stride + offset * instruction.k;
      auto loadRhs = [&](Index k, int64_t ahead, int64_t vector) {
        Address from = rhs + stride * (vector / tile.vectors) + k * panelWidth +
                       (ahead * panelWidth + vector % tile.vectors * vectorLength);
        if (packs)
          return copyOperand(strip.source.from(panel * panelWidth, k), ahead, vector, from);
        Value loaded = loadVector(b, from, vectorLength);
        return matmul.rhsPacking ? prepareRhs(b, loaded, block.rhs.isUnsigned, instruction)
                                 : loaded;
      };
      Microkernel kernel = {.instruction = instruction,
                            .tile = {height, vectors},
                            .depth = block.depth,
                            .lhs = block.lhs,
                            .loadRhs = loadRhs,
                            .output = block.output.from(0, panel * panelWidth + offset),
                            .mask = mask,
                            .corrections = corrections};
      // Tiles at the edges are rare, and kept short for the sake of compile time.
      SmallVector<PrefetchStream> streams;
      if (vectors == tile.vectors) {
        kernel.unroll = height == tile.rows                           ? kUnroll
                        : matmul.m.known() || height + 1 == tile.rows ? kUnroll / 2
                                                                      : 1;
        if (packs)
          kernel.unroll = 2;
        else
          kernel.streams = streams = planPrefetches(strip, panel, kernel.unroll * instruction.k);
        prefetchOutput(kernel.output, height);
        strip.prefetchResults(panel * panelWidth, height);
      }
      kernel.emit(b);
    };

    Index wholePanels = width / panelWidth;
    int64_t together = *countPanelsAtOnce(height).known();
    Index grouped = together > 1 ? roundDown(wholePanels, together) : 0;
    emitFor(b, 0, grouped, together,
            [&](Index panel) { emitTile(panel, 0, together * tile.vectors, nullptr); });
    if (height == tile.rows && !strip.packs.is(false) && !(matmul.n < panelWidth).is(true)) {
      grouped = select(strip.packs, wholePanels, 0);
      emitFor(b, 0, grouped, 1,
              [&](Index panel) { emitTile(panel, 0, tile.vectors, nullptr, /*packs=*/true); });
    }
    if (!(matmul.n < panelWidth).is(true))
      emitFor(b, grouped, wholePanels, 1,
              [&](Index panel) { emitTile(panel, 0, tile.vectors, nullptr); });
    if ((matmul.n % panelWidth).is(0))
      return;
    bool needsMask = !(matmul.n % vectorWidth).is(0);
    Index rest = width % panelWidth;
    emitFor(b, 0, rest, vectorWidth, [&](Index offset) {
      emitTile(wholePanels, offset, 1,
               needsMask ? createMask(b, vectorWidth, 0, rest - offset) : nullptr);
    });
  }

  /// Reads a vector of a panel from the rhs itself, and leaves it at `to` for the other strips.
  Value copyOperand(const Factor &rhs, int64_t ahead, int64_t vector, Address to) {
    constexpr int64_t kRowsAhead = 8;
    int64_t width = instruction.getWidth();
    if (vector + 1 == tile.vectors)
      prefetch(b, rhs.at(panelWidth - 1, ahead + kRowsAhead), Cache::L1);
    Value operand = prepareRhs(b, loadVector(b, rhs.at(vector * width, ahead), width),
                               rhs.isUnsigned, instruction);
    storeVector(b, operand, to);
    return operand;
  }

  /// What the tile at `panel` fetches for later, when a trip of its loop covers `tripDepth`.
  SmallVector<PrefetchStream> planPrefetches(const Strip &strip, Index panel, int64_t tripDepth) {
    SmallVector<PrefetchStream> streams;
    // The tiles of a strip each take a row of the next strip, or several if there are few tiles.
    int64_t tiles = std::max<int64_t>(matmul.n.known().value_or(INT64_MAX) / panelWidth, 1);
    int64_t rowsEach = std::min<int64_t>(llvm::divideCeil(tile.rows, tiles), 3);
    // A short lhs is in some cache, and the hardware fetches it better alone.
    if (strip.nextLhs.depthStride.is(1) && !isShort().is(true))
      for (int64_t i : llvm::seq(rowsEach))
        streams.push_back(
            {strip.nextLhs.at(select(isShort(), 0, (panel * rowsEach + i) % tile.rows), 0),
             select(isShort(), 0, tripDepth)});

    // The last few strips of a block each take a part of the next block's panel, so that memory is
    // busy during the arithmetic and not after it. The other strips stand still.
    const Factor &next = strip.nextRhs;
    int64_t line = countPerLine(next.origin);
    Index column = panel * panelWidth;
    auto addParts = [&](int64_t parts, Index step, function_ref<Address(Index)> locate) {
      // With too few strips for all parts, each takes two. The second stream slows the loop even
      // when it stands still, so only a constant rhs has it for a dynamic count of rows.
      Condition isFew = matmul.m <= parts / 2 * tile.rows;
      Index each = isFew.known() || matmul.rhsPacking ? select(isFew, 2, 1) : 1;
      for (int64_t i : llvm::seq(each.known().value_or(2))) {
        Index part = strip.stripsLeft * each + i;
        Condition isActive = (part < parts) & (each > i) & isShort();
        Address start = locate(part);
        streams.push_back({{start.buffer, select(isActive, start.offset, next.origin.offset)},
                           select(isActive, step, 0)});
      }
    };
    Index trips = strip.block.depth / tripDepth;
    if (isShort().is(false))
      return streams;
    if (matmul.rhsPacking) {
      addParts(llvm::divideCeil(tripDepth * panelWidth, line), line,
               [&](Index part) { return next.at(column, 0) + part * trips * line; });
    } else if (next.wideStride.is(1)) {
      int64_t lines = llvm::divideCeil(panelWidth, line);
      addParts(tripDepth * lines, next.depthStride, [&](Index part) {
        return next.at(column + part % lines * line, part / lines * trips);
      });
    } else if (next.depthStride.is(1)) {
      addParts(panelWidth, tripDepth, [&](Index part) { return next.at(column + part, 0); });
    }
    return streams;
  }

  /// The tile is not touched until the microkernel ends, so there is time for it to arrive.
  void prefetchOutput(const Output &output, int64_t tileRows) {
    if (!output.columnStride.is(1))
      return;
    int64_t line = countPerLine(output.origin);
    for (int64_t row : llvm::seq(tileRows))
      for (int64_t column = panelWidth - 1; column >= 0; column -= line)
        prefetch(b, output.at(row, column), Cache::L1);
  }

  Emitter &b = matmul.b;
  Address packedRows;
  Matmul::Kept kept;
};

} // namespace

void emitBlocked(const Matmul &matmul, const CpuInstruction &instruction, RegisterTile tile) {
  BlockedMatmul(matmul, instruction, tile).emit();
}

} // namespace stepwell
