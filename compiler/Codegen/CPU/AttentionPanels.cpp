// Attention for many rows. A *panel* is a few vectors of rows, and all that belongs to it is held
// transposed, so that each lane is a row:
//   scores[key][row]      = keys[key][:] . query[:][row]
//   results[column][row] += values[:][column] . weights[:][row]
// A row's maximum and sum then never cross lanes, and one product leaves the panel that the next
// one reads. A block of keys and values is copied once for as many panels as half of L2 holds.

#include "compiler/Codegen/CPU/Attention.h"
#include "compiler/Codegen/CPU/Pack.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace stepwell {
namespace {

class Panels {
public:
  Panels(const Attention &attention, RegisterTile tile, int64_t keysPerBlock)
      : a(attention), b(a.b), tile(tile), keysPerBlock(keysPerBlock),
        width(tile.vectors * a.lanes) {}

  void emit() {
    auto machine = sw::MachineOp::create(b);
    Index workers = a.countUsefulWorkers({b, machine.getWorkers()});
    int64_t bytes = a.type.getIntOrFloatBitWidth() / 8;
    panelSize = (a.depth.size + a.columns.size + tile.rows + 2) * width;
    Split rows = splitRows(workers, Index(b, machine.getL2()) / 2 / (panelSize * bytes));

    // An odd number of cache lines to a row spreads a column of values over all sets of L1.
    int64_t line = kCacheLineBytes / bytes;
    valueStride = roundUp(a.columns.size + tile.rows, 2 * line) + line;
    Index longest = min(a.keys.getRunLength(), keysPerBlock);
    std::array sizes = {rows.longest() / width * panelSize, (longest + tile.rows) * a.depth.size,
                        longest * valueStride, (longest + tile.rows) * width};
    emitGrid(b, a.batches.size * rows.parts, workers, [&](Index begin, Index end) {
      for (auto [buffer, size] :
           llvm::zip_equal(std::array{&panels, &keys, &values, &scores}, sizes))
        *buffer = allocateScratch(b, a.type, size);
      offsets = allocateScratch(b, b.getIndexType(), width);
      emitFor(b, 0, longest, 1, [&](Index key) {
        storeVector(b, a.constant(0, tile.rows), values + key * valueStride + a.columns.size);
      });
      emitFor(b, begin, end, 1, [&](Index item) {
        SmallVector<Index> at = delinearize(item, {max(a.batches.size, 1), rows.parts});
        // Under a causal mask the last rows take longest, so they start first.
        Index part = rows.parts - 1 - at[1];
        Index first = rows.begin(part);
        emitRows(at[0], first, rows.end(part));
      });
    });
  }

private:
  struct Panel {
    RowGroup rows;
    Strips query;
    Strips results;
    Statistics statistics;
  };

  Split splitRows(Index workers, Index panelsInCache) const {
    // With fewer, copying the keys and values shows.
    constexpr int64_t kAmplePanels = 8;
    constexpr int64_t kPartsPerWorker = 4;
    Index count = ceilDiv(a.rows.size, width);
    Index batches = max(a.batches.size, 1);
    Index balanced = ceilDiv((workers - 1) * kPartsPerWorker + 1, batches);
    Index parts = max(ceilDiv(workers, batches), min(balanced, count / kAmplePanels));
    parts = max(parts, ceilDiv(count, max(panelsInCache, 1)));
    return {a.rows.size, min(parts, count), width};
  }

  Strips getStrips(Address origin) const { return {origin, tile.vectors, width, a.lanes}; }

  void emitRows(Index batch, Index first, Index last) {
    auto getPanel = [&](Index row) -> Panel {
      Address start = panels + (row - first) / width * panelSize;
      Address query = start + 2 * width;
      Address results = query + a.depth.size * width;
      Statistics statistics = {getStrips(start), getStrips(start + width)};
      return {{batch, row, width}, getStrips(query), getStrips(results), statistics};
    };
    emitFor(b, first, last, width, [&](Index row) { start(getPanel(row)); });
    a.forEachKeyBlock(keysPerBlock, [&](const KeyRange &block) {
      // The copies wait for a panel that needs them.
      emitFor(b, first, last, width, Condition(false).get(b), [&](Index row, ValueRange isCopied) {
        Panel panel = getPanel(row);
        KeyRange range = a.trim(block, panel.rows, panel.statistics.maxima, offsets);
        auto step = [&] {
          emitIf(b, ~Condition(b, isCopied[0]), [&] { copyBlock(batch, block); });
          emitStep(panel, range, range.first - block.first);
          return Values{Condition(true).get(b)};
        };
        return emitIf(b, range.count > 0, step, isCopied);
      });
    });
    emitFor(b, first, last, width, [&](Index row) { finish(getPanel(row)); });
  }

  /// Runs `body` on each square of a vector of rows by as many elements of a run, or by one where
  /// those do not fit. It takes where each row's elements are, and the first of their vectors.
  using SquareBody = function_ref<void(ArrayRef<Address>, int64_t length, Address vectors)>;
  void forEachSquare(unsigned operand, const RowGroup &rows, const AttentionAxis &axis, Index first,
                     Index count, Address panel, SquareBody body) const {
    Index start = axis.getOffset(operand, first);
    Index stride = axis.getStride(operand);
    emitFor(b, 0, width, a.lanes, [&](Index row) {
      auto starts = llvm::map_to_vector(llvm::seq(a.lanes), [&](int64_t lane) {
        return a.getRow(operand, rows, row + lane) + start;
      });
      a.forEachVector(axis, count, stride.is(1), [&](Index i, int64_t length) {
        auto places = llvm::map_to_vector(starts, [&](Address at) { return at + i * stride; });
        body(places, length, panel + row + i * width);
      });
    });
  }

  void forEachSquare(unsigned operand, const RowGroup &rows, const AttentionAxis &axis,
                     const Strips &panel, SquareBody body) const {
    axis.forEachRun(b, [&](Index run) {
      forEachSquare(operand, rows, axis, run, axis.getRunLength(), panel.at(0, run), body);
    });
  }

  Values readSquare(ArrayRef<Address> places, int64_t length) const {
    Values rows(llvm::map_range(places, [&](Address place) { return a.read(place, length); }));
    return length == 1 ? Values{concatenate(b, rows)} : transpose(b, rows);
  }

  void load(unsigned operand, const RowGroup &rows, const AttentionAxis &axis,
            const Strips &panel) const {
    forEachSquare(operand, rows, axis, panel, [&](auto places, int64_t length, Address to) {
      for (auto [i, vector] : llvm::enumerate(readSquare(places, length)))
        storeVector(b, operand == a.op.kQuery ? a.scaleQuery(vector) : vector,
                    to + Index(i) * width);
    });
  }

  void store(unsigned operand, const RowGroup &rows, const AttentionAxis &axis,
             const Strips &panel) const {
    forEachSquare(operand, rows, axis, panel, [&](auto places, int64_t length, Address from) {
      Values square;
      for (int64_t i : llvm::seq(length))
        square.push_back(a.read(from + i * width, a.lanes));
      if (length > 1)
        square = transpose(b, square);
      for (auto [lane, place] : llvm::enumerate(places)) {
        Value row = length > 1 ? square[lane] : slice(b, square[0], lane, 1);
        storeVector(b, a.convert(row, place.getElementType()), place);
      }
    });
  }

  void start(const Panel &panel) const {
    load(a.op.kQuery, panel.rows, a.depth, panel.query);
    a.fill(panel.results, a.columns.size + tile.rows, 0);
    if (!a.op.isOnline()) {
      a.fill(panel.statistics.maxima, 1, -std::numeric_limits<double>::infinity());
      return a.fill(panel.statistics.sums, 1, 0);
    }
    load(a.output, panel.rows, a.columns, panel.results);
    load(a.output + 1, panel.rows, a.point, panel.statistics.maxima);
    load(a.output + 2, panel.rows, a.point, panel.statistics.sums);
  }

  void finish(const Panel &panel) const {
    if (a.op.isOnline()) {
      store(a.output + 1, panel.rows, a.point, panel.statistics.maxima);
      store(a.output + 2, panel.rows, a.point, panel.statistics.sums);
    } else {
      a.normalize(panel.results, a.columns.size, panel.statistics.sums);
    }
    store(a.output, panel.rows, a.columns, panel.results);
  }

  void copyBlock(Index batch, const KeyRange &block) const {
    auto copy = [&](unsigned operand, const AttentionAxis &axis, Address to, Index stride) {
      Address start = a.getBatch(operand, batch) + a.keys.getOffset(operand, block.first);
      axis.forEachRun(b, [&](Index run) {
        Factor from = {start + axis.getOffset(operand, run), a.keys.getStride(operand),
                       axis.getStride(operand)};
        packRows(b, from, block.count, axis.getRunLength(), to + run, stride, 1);
      });
    };
    copy(a.op.kKey, a.depth, keys, a.depth.size);
    copy(a.op.kValue, a.columns, values, valueStride);
    // For a last tile that reaches past the block.
    emitFor(b, 0, a.depth.size, 1, [&](Index i) {
      storeVector(b, a.constant(0, tile.rows), keys + block.count * a.depth.size + i * tile.rows);
    });
  }

  /// `to` gets, or gains, `count` rows of `lhs` times a panel. A last tile that is not known now is
  /// computed whole.
  void multiply(const Factor &lhs, Index count, Index depth, const Strips &rhs, const Strips &to,
                bool starts) const {
    constexpr int64_t kUnroll = 4;
    auto loadRhs = [&](Index k, int64_t ahead, int64_t vector) {
      return a.read(rhs.at(vector, k) + ahead * width, a.lanes);
    };
    auto emitTile = [&](Index row, int64_t height) {
      Microkernel{.instruction = a.instruction,
                  .tile = {height, tile.vectors},
                  .depth = depth,
                  .lhs = lhs.from(row, 0),
                  .loadRhs = loadRhs,
                  .output = {to.at(0, row), width, 1, starts},
                  .unroll = kUnroll}
          .emit(b);
    };
    int64_t left = count.known().value_or(0) % tile.rows;
    emitFor(b, 0, count - left, tile.rows, [&](Index row) { emitTile(row, tile.rows); });
    if (left > 0)
      emitTile(count - left, left);
  }

  /// `range` starts at row `skipped` of the copies.
  void emitStep(const Panel &panel, const KeyRange &range, Index skipped) const {
    Strips weights = getStrips(scores);
    multiply({keys + skipped * a.depth.size, a.depth.size, 1}, range.count, a.depth.size,
             panel.query, weights, /*starts=*/true);
    a.applyRegion(weights, range.count, {scores, 1, width}, panel.rows, range);
    emitIf(b, range.isMasked, [&] {
      forEachSquare(a.op.kMask, panel.rows, a.keys, range.first, range.count, scores,
                    [&](auto places, int64_t length, Address first) {
                      for (auto [i, mask] : llvm::enumerate(readSquare(places, length))) {
                        Address place = first + Index(i) * width;
                        storeVector(b, a.applyMask(a.read(place, a.lanes), mask), place);
                      }
                    });
    });
    a.weigh(weights, range.count, /*lanesAreKeys=*/false, panel.statistics, panel.results,
            a.columns.size);
    multiply({values + skipped * valueStride, 1, valueStride}, a.columns.size, range.count, weights,
             panel.results, /*starts=*/false);
  }

  const Attention &a;
  Emitter &b;
  RegisterTile tile;
  int64_t keysPerBlock;
  /// The rows in a panel, and the elements of scratch that it takes.
  int64_t width;
  Index panelSize;
  Index valueStride;
  Address panels;
  Address keys;
  Address values;
  Address scores;
  Address offsets;
};

} // namespace

void emitPanels(const Attention &attention, RegisterTile tile, int64_t keysPerBlock) {
  Panels(attention, tile, keysPerBlock).emit();
}

} // namespace stepwell
