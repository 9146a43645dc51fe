#include "compiler/Codegen/CPU/Blocking.h"

#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Schedule/CpuMatmul.h"

#include <numeric>

namespace stepwell {

/// The shortest row of a strip of the lhs that is worth cutting k for.
constexpr int64_t kShortestStripBytes = 512;
/// An rhs this large, in rows this long, streams in from memory, in blocks of this depth.
constexpr int64_t kStreamedElements = 1 << 20;
constexpr int64_t kLongRow = 2048;
constexpr int64_t kShallowDepth = 128;
/// Tiles of columns that a thread must get for the rows to be left whole.
constexpr int64_t kLeastOwnTiles = 4;
/// Past this many rows, the wait for a block of the rhs is too small a part of its use to hide.
constexpr int64_t kMostRowsWaitingOnMemory = 512;
/// Tiles of rows that must use a panel to repay packing it again, or a second grid.
constexpr int64_t kLeastSharingTiles = 16;

/// Bounds on the sums that wait for an epilogue: a strip of them should stay in L1, and all in L2
/// or not far from it.
constexpr int64_t kMostKeptColumns = 512;
constexpr int64_t kMostKeptRows = 1024;

constexpr int64_t kMostPanelsAtOnce = 6;

Blocking::Blocking(const Matmul &matmul, const CpuInstruction &instruction, RegisterTile tile)
    : matmul(matmul), instruction(instruction), tile(tile),
      operandType(getScalarType(matmul.b.getContext(), instruction.operand)),
      operandBytes(getElementBytes(operandType)),
      panelWidth(tile.vectors * instruction.getWidth()) {
  chooseStrips();
  chooseBlocks();
  chooseThreads();
}

Condition Blocking::isShort() const { return matmul.m <= kMostRowsWaitingOnMemory; }

Index Blocking::countPanelsAtOnce(Index height) const {
  return matmul.rhsPacking ? clamp(tile.rows / max(height, 1), 1, kMostPanelsAtOnce) : 1;
}

Condition Blocking::isFlat() const { return countPanelsAtOnce(matmul.m) > 1; }

/// A last strip of a row or two would wait for its own sums. So the last few strips each give up
/// one row instead, and 49 rows are 6, 6, 6, 6, 5, 5, 5, 5 and 5.
void Blocking::chooseStrips() {
  Index strips = ceilDiv(matmul.m, tile.rows);
  Index lacking = strips * tile.rows - matmul.m;
  Condition isEven =
      Condition(instruction.m == 1 && getRowsPackedAtOnce() == tile.rows) & (lacking <= strips);
  fullStrips = strips - select(isEven, lacking, 0);
  heights = matmul.getTileHeights(tile.rows);
  if (isEven.is(true) && lacking.known().value_or(0) > 0)
    heights = {tile.rows, tile.rows - 1};
}

Index Blocking::locateStrip(Index nominal) const {
  return min(nominal - max(nominal / tile.rows - fullStrips, 0), matmul.m);
}

/// A block should hold whole runs of what is gathered along k: they are copied with no tests.
int64_t Blocking::chooseDepthUnit() const {
  int64_t line = kCacheLineBytes / operandBytes;
  int64_t unit = instruction.k;
  for (const Factor *factor : {&matmul.lhs, &matmul.rhs}) {
    const GatheredInput *input = factor->gather ? factor->gather->input.get() : nullptr;
    if (input && input->isAlongDepth && !input->depth.isOneRun())
      unit = std::lcm(unit,
                      std::min(input->depth.getRun().known().value_or(1), kLongestStripBytes + 1));
  }
  if (line % unit == 0 || unit * operandBytes > kLongestStripBytes)
    return line;
  return unit;
}

void Blocking::chooseBlocks() {
  Index stripBytes = getStripRowBytes(matmul.machine.l1Bytes, tile.rows);
  // Nothing of the rhs is used twice under one flat strip, so each panel is read in one run.
  if (readsLhsInPlace())
    stripBytes = select(isFlat(), matmul.machine.l1Bytes / 2 / max(matmul.m, 1), stripBytes);
  // Memory is faster in long runs, so an rhs that is read by rows comes in shallow, wide blocks.
  Condition isShallow = Condition(canPackInPassing() && readsLhsInPlace()) & isShort() &
                        (matmul.n >= kLongRow) & (matmul.k >= kStreamedElements / max(matmul.n, 1));
  stripBytes = select(isShallow, kShallowDepth * operandBytes, stripBytes);
  depth = matmul.splitDepth(stripBytes / operandBytes, kShortestStripBytes / operandBytes,
                            chooseDepthUnit());
  blocks = matmul.countBlocks(depth);
  // The extra line keeps panels from starting in the same set of the cache.
  panelStride = depth.longest() * panelWidth + kCacheLineBytes / operandBytes;
  Index panelBytes = max(depth.longest(), 1) * (panelWidth * operandBytes);
  Index panels = countBlockPanels(matmul.machine.l2Bytes, panelBytes);
  // Weights that stream in from memory share L2 with their next block, and with all of the lhs.
  if ((matmul.rhsPacking || canPackInPassing()) && readsLhsInPlace())
    panels = select(isShort(), ceilDiv(panels, select(isShallow, 2, 3)), panels);
  Index most = ceilDiv(kMostKeptColumns, panelWidth);
  panels = select(isFlat(), most, matmul.keepsSums ? min(panels, most) : panels);
  columns = {matmul.n, ceilDiv(ceilDiv(matmul.n, panelWidth), panels),
             countPanelsAtOnce(matmul.m) * panelWidth};
}

void Blocking::chooseThreads() {
  workers = matmul.countUsefulWorkers();
  Index columnTiles = ceilDiv(matmul.n, panelWidth);
  Index rowTiles = ceilDiv(matmul.m, tile.rows);
  Index allTiles = matmul.batches * columnTiles;
  // A packed rhs costs nothing to share. Under a tall result it is the small operand, and each
  // thread had better keep to its own part of the large ones.
  constexpr int64_t kTall = 4;
  Condition isTall =
      Condition(static_cast<bool>(matmul.rhsPacking)) & (matmul.m >= matmul.n * kTall);
  // Threads that wrote parts of one page would prefetch each other's lines. Where packing is nearly
  // free, each takes whole rows of such a result.
  Condition isNarrow = Condition(canPackInPassing()) & (matmul.batches < workers) &
                       (matmul.n * getElementBytes(matmul.sumType) < workers * (kPageBytes / 2)) &
                       (rowTiles >= workers * kLeastSharingTiles / 2) &
                       (matmul.m * kTall >= matmul.n);
  Condition splitsRows = (workers > 1) &
                         (isTall | isNarrow | (allTiles < workers * kLeastOwnTiles)) &
                         ((rowTiles >= kLeastSharingTiles) | (allTiles < workers));

  Index pieces = matmul.batches * columns.parts;
  Index evenParts = matmul.splitColumns(workers, columns.parts, panelWidth).parts;
  constexpr int64_t kItemsPerWorker = 8;
  // Where packing is nearly free, each item packs for itself, and so should be long.
  Index items = canPackInPassing()
                    ? clamp(rowTiles * pieces / (workers * kLeastSharingTiles), 1, kItemsPerWorker)
                    : kItemsPerWorker;
  Index rowParts =
      min(roundUp(ceilDiv(workers * items, pieces), select(isNarrow, workers, 1)), rowTiles);
  columns.parts = select(splitsRows, columns.parts, evenParts);
  rows = {rowTiles * tile.rows, select(splitsRows, rowParts, 1),
          matmul.lhs.gather ? getRowsPackedAtOnce() : tile.rows};
  blockSize = columns.longest() / panelWidth * panelStride;
  isShared = matmul.rhsPacking || canPackInPassing() ? false : splitsRows;
  if (!matmul.keepsSums)
    return;

  // Kept sums last only as long as a workgroup, so all blocks of k must be shared at once.
  isShared = isShared & (blocks * matmul.batches * columns.parts * blockSize * operandBytes <=
                         matmul.machine.l3Bytes / 2);
  rows.parts = max(rows.parts, select(blocks > 1, ceilDiv(matmul.m, kMostKeptRows), 1));
}

bool Blocking::canPackInPassing() const {
  return !matmul.rhsPacking && !matmul.rhs.gather && matmul.rhs.wideStride.is(1) &&
         instruction.k == 1;
}

bool Blocking::readsLhsInPlace() const {
  return matmul.lhs.isContiguousAlongDepth() && matmul.lhs.origin.getElementType() == operandType &&
         instruction.k == 1;
}

int64_t Blocking::getRowsPackedAtOnce() const {
  const Factor &lhs = matmul.lhs;
  bool isByRows = lhs.gather ? lhs.gather->input->isAlongDepth : lhs.depthStride.is(1);
  return isByRows ? tile.rows : 2 * std::lcm<int64_t>(tile.rows, 8);
}

} // namespace stepwell
