// A few rows against large weights that are contiguous along n. This is bound by memory, so the rhs
// is read once, where it is: a band of a few of its rows is swept from left to right, adding into
// sums that stay in the cache. The last vector of a row is moved left to end with the row, so no
// load needs a mask.
//
// A problem so small that all of it fits in L1 comes here too, and is one band.

#include "compiler/Codegen/CPU/Matmul.h"
#include "compiler/Codegen/CPU/Microkernel.h"
#include "compiler/Codegen/CPU/Pack.h"
#include "compiler/Dialect/ElementTypes.h"

namespace stepwell {
namespace {

/// Few enough rows for the hardware to follow each, and for L1 to hold if they share a set.
constexpr int64_t kShallowestBand = 8;
constexpr int64_t kDeepestBand = 256;
constexpr int64_t kPrefetchLines = 4;

class BandedMatmul {
public:
  BandedMatmul(const Matmul &matmul, const CpuInstruction &instruction, RegisterTile tile)
      : b(matmul.b), matmul(matmul), instruction(instruction), tile(tile),
        operandType(getScalarType(b.getContext(), instruction.operand)),
        sumType(getScalarType(b.getContext(), instruction.accumulator)),
        line(countPerLine(matmul.rhs.origin)), width(instruction.getWidth()),
        isDeep(!(matmul.k <= kDeepestBand).is(true)),
        flatVectors(tile.vectors * (isDeep && tile.vectors <= 2 ? 2 : 1)),
        piece(flatVectors * width), packsLhs(isDeep || instruction.k > 1 || matmul.lhs.gather ||
                                             matmul.lhs.origin.getElementType() != operandType) {}

  void emit() {
    depth = chooseBands();
    Index workers = matmul.countUsefulWorkers();
    Index sumsBytes = matmul.m * matmul.n * getElementBytes(sumType);
    Split columns =
        matmul.splitColumns(workers, ceilDiv(sumsBytes, matmul.machine.l2Bytes / 2), piece);

    int64_t rowStride = kDeepestBand + kCacheLineBytes / getElementBytes(operandType);
    Index rowsSize = packsLhs ? matmul.m * rowStride : 0;
    Index sumsSize = isDeep ? matmul.m * columns.longest() : 0;
    Address packedRows;
    auto setUp = [&] {
      packedRows = allocateScratch(b, operandType, rowsSize);
      sums = allocateScratch(b, sumType, sumsSize);
    };
    auto emitPart = [&](Index batch, Index first, Index last, const Matmul::Kept &kept) {
      emitFor(b, 0, matmul.countBlocks(depth), 1, [&](Index number) {
        Matmul::Block band = matmul.getBlock(batch, depth, number, kept);
        band.rhs = band.rhs.from(first, 0);
        band.output = isDeep ? Output{sums, piece, 1, equal(number, 0), zeroOf(b, sumType)}
                             : band.output.from(0, first);
        if (packsLhs)
          band.lhs =
              packRows(b, band.lhs, matmul.m, band.depth, packedRows, rowStride, instruction.k);
        emitBand(band, last - first);
      });
      if (isDeep)
        storeSums(matmul.getBlock(batch, depth, 0, kept).output.from(0, first), last - first);
    };
    matmul.forEachPart(workers, columns, setUp, emitPart);
  }

private:
  Split chooseBands() const {
    // Each band then lies in one group of weights, whose scales stay in registers.
    if (matmul.rhs.gather) {
      int64_t band = line > kCacheLineBytes ? 2 * kShallowestBand : kShallowestBand;
      return matmul.splitDepth(band, band, band);
    }
    // Several tiles of rows are bound by arithmetic, and gain from updating their sums less often.
    Index rowBytes = max(matmul.rhs.depthStride, 1) * (kCacheLineBytes / line);
    Index least = select((matmul.m <= kShallowestBand) | equal(rowBytes % kPageBytes, 0),
                         kShallowestBand, 2 * kShallowestBand);
    least = select(matmul.m > 2 * tile.rows, 3 * kShallowestBand, least);
    return matmul.splitDepth(clamp(matmul.machine.l1Bytes / rowBytes, least, kDeepestBand),
                             kShallowestBand, kShallowestBand);
  }

  void emitBand(const Matmul::Block &band, Index columns) {
    Index pieces = columns / piece;
    auto emitPiece = [&](Index number, Index row, int64_t height) {
      int64_t vectors = height <= 2 ? flatVectors : tile.vectors;
      emitFor(b, 0, piece, vectors * width, [&](Index offset) {
        emitTile(band, row, number * piece + offset, {height, vectors},
                 locateSums(row, number) + offset, nullptr);
      });
    };
    // Several tiles of rows take turns on each piece of the band, while it is in L1.
    auto emitManyRows = [&] {
      emitFor(b, 0, pieces, 1, [&](Index number) {
        matmul.forEachRowTile(tile.rows,
                              [&](Index row, int64_t height) { emitPiece(number, row, height); });
      });
    };
    auto emitOneTileOfRows = [&] {
      emitSwitch(b, matmul.m, matmul.getTileHeights(tile.rows), [&](int64_t height) {
        emitFor(b, 0, pieces, 1, [&](Index number) { emitPiece(number, 0, height); });
      });
    };
    if (!(matmul.n < piece).is(true))
      emitIf(b, matmul.m > tile.rows, emitManyRows, emitOneTileOfRows);

    if ((matmul.n % piece).is(0))
      return;
    emitFor(b, pieces * piece, columns, width, [&](Index column) {
      Index moved = moveInside(column, columns);
      matmul.forEachRowTile(tile.rows, [&](Index row, int64_t height) {
        emitTile(band, row, moved, {height, 1}, locateSums(row, pieces) + column % piece,
                 isDeep ? nullptr : maskMoved(column, moved));
      });
    });
  }

  /// Where the vector for `column` starts, if it may not pass `end`.
  Index moveInside(Index column, Index end) const {
    return (matmul.n % width).is(0) ? column : min(column, end - width);
  }

  /// The lanes of a moved vector that no earlier one covered. Null if that is known to be all.
  Value maskMoved(Index column, Index moved) const {
    return (column - moved).is(0) ? nullptr : createMask(b, width, column - moved, width);
  }

  /// Sums lie piece by piece, each with all of its rows. Rows of the result may be a multiple of a
  /// page apart, and would then evict each other and the band.
  Address locateSums(Index row, Index pieceNumber) const {
    return sums + (pieceNumber * matmul.m + row) * piece;
  }

  /// `kept` is where its sums lie, if they are kept in scratch.
  void emitTile(const Matmul::Block &band, Index row, Index column, RegisterTile size, Address kept,
                Value mask) {
    bool isWhole = size.vectors > 1 || tile.vectors == 1;
    std::optional<Gather> gather = band.rhs.from(column, 0).gather;
    int64_t span = size.vectors > 1 || (matmul.n % width).is(0) ? size.vectors * width : 1;
    auto loadRhs = [&](Index k, int64_t ahead, int64_t vector) {
      Values rows;
      for (int64_t i : llvm::seq(instruction.k)) {
        // Past the band's end the lhs is zero, so any row will do.
        bool exists = i == 0 || (matmul.k % instruction.k).is(0);
        Index row = exists ? k + ahead + i : min(k + ahead + i, band.depth - 1);
        Address from =
            exists ? band.rhs.at(column + vector * width, ahead + i) + k * band.rhs.depthStride
                   : band.rhs.at(column + vector * width, row);
        if (isDeep && isWhole && vector * width % line == 0)
          prefetch(b, from + kPrefetchLines * line, Cache::L1);
        rows.push_back(gather
                           ? gather->read({vector * width, span}, {row, *depth.unit.known()}, width)
                           : loadVector(b, from, width));
      }
      return prepareRhs(b, interleave(b, rows), band.rhs.isUnsigned, instruction);
    };
    Output output = band.output.from(row, column);
    if (isDeep)
      output.origin = kept;
    Microkernel{.instruction = instruction,
                .tile = size,
                .depth = roundUp(band.depth, instruction.k),
                .lhs = band.lhs.from(row, 0),
                .loadRhs = loadRhs,
                .output = output,
                .mask = mask,
                .unroll = isWhole && size.rows * size.vectors >= 8 ? 2 : 1}
        .emit(b);
  }

  void storeSums(const Output &output, Index columns) {
    emitFor(b, 0, matmul.m, 1, [&](Index row) {
      auto storeVector = [&](Index column, Index moved) {
        Address to = output.at(row, moved);
        Value mask = maskMoved(column, moved);
        auto load = [&] { return Values{loadLanes(b, to, width, output.columnStride, mask)}; };
        Value start =
            (output.initial ? emitIf(b, ~output.starts, load, repeat(b, output.initial, width))
                            : load())
                .front();
        storeLanes(
            b,
            add(b, start, loadVector(b, locateSums(row, column / piece) + column % piece, width)),
            to, output.columnStride, mask);
      };
      Index whole = roundDown(columns, width);
      emitFor(b, 0, whole, width, [&](Index column) { storeVector(column, column); });
      if (!(matmul.n % width).is(0))
        emitIf(b, whole < columns, [&] { storeVector(whole, columns - width); });
    });
  }

  Emitter &b;
  const Matmul &matmul;
  const CpuInstruction &instruction;
  RegisterTile tile;
  Type operandType;
  Type sumType;
  /// The elements of the rhs in a cache line.
  int64_t line;
  /// The columns of one vector.
  int64_t width;
  /// Whether there may be many bands. If so, the sums are kept in scratch until the last.
  bool isDeep;
  /// A tile of one or two rows has registers to spare, and is this wide.
  int64_t flatVectors;
  /// The columns of the unit in which a band is cut.
  int64_t piece;
  bool packsLhs;
  Split depth;
  Address sums;
};

} // namespace

void emitBands(const Matmul &matmul, const CpuInstruction &instruction, RegisterTile tile) {
  BandedMatmul(matmul, instruction, tile).emit();
}

} // namespace stepwell
