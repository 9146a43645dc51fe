// Attention for few rows, as when a model adds one token to a long cache. Memory bounds it, so the
// keys and the values are read where they are, with vectors along whichever way they are
// contiguous. A row's scores and results are contiguous in scratch.

#include "compiler/Codegen/CPU/Attention.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

namespace stepwell {

/// Lane i is the sum of the lanes of vector i. There are as many vectors as lanes.
static Value sumEach(Emitter &b, Values vectors) {
  int64_t lanes = std::ssize(vectors);
  // Each round adds lanes that differ in one bit, which then says what vector they came from.
  for (int64_t bit = 1; bit < lanes; bit *= 2) {
    Values halved;
    for (size_t i = 0; i < vectors.size(); i += 2) {
      auto pick = [&](int64_t flip) -> Value {
        auto sources = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
          return (lane & bit ? lanes : 0) + (lane ^ flip);
        });
        return vector::ShuffleOp::create(b, vectors[i], vectors[i + 1], sources);
      };
      Value own = pick(0);
      halved.push_back(add(b, own, pick(bit)));
    }
    vectors = halved;
  }
  return vectors.front();
}

namespace {

/// to[row][i] += sum over k of from[row][k] * matrix[i][k]
struct Product {
  const Attention &a;
  Emitter &b;
  Strips from;
  Factor matrix;
  Index count;
  Index depth;
  Strips to;

  void emit() const {
    if (matrix.depthStride.is(1)) {
      Index whole = roundDown(depth, a.lanes);
      forEachBand(count, [&](ArrayRef<Index> lines) { emitDots(lines, whole); });
      return emitScalars(0, whole);
    }
    Index whole = matrix.wideStride.is(1) ? roundDown(count, a.lanes) : 0;
    if (!whole.is(0))
      forEachBand(depth, [&](ArrayRef<Index> lines) { emitMultiples(lines, whole); });
    emitScalars(whole, 0);
  }

  /// Takes the matrix's contiguous lines a few at a time, from places far apart: a core reads
  /// memory twice as fast in several streams as in one.
  void forEachBand(Index lines, function_ref<void(ArrayRef<Index>)> body) const {
    constexpr int64_t kStreams = 8;
    int64_t together = std::max<int64_t>(kStreams / to.count, 1);
    Index length = lines / kStreams;
    emitFor(b, 0, length, 1, [&](Index i) {
      emitFor(b, 0, kStreams, together, [&](Index stream) {
        Index first = stream * length + i;
        body(llvm::map_to_vector(llvm::seq(together),
                                 [&](int64_t j) { return first + length * j; }));
      });
    });
    emitFor(b, length * kStreams, lines, 1, [&](Index line) { body(line); });
  }

  Values read(ArrayRef<Address> starts, Index position) const {
    return Values(
        llvm::map_range(starts, [&](Address start) { return a.read(start + position, a.lanes); }));
  }

  void accumulate(Value sums, Address place) const {
    storeVector(b, add(b, a.read(place, getLength(sums)), sums), place);
  }

  /// Each line gives one result, from its terms up to `whole`.
  void emitDots(ArrayRef<Index> lines, Index whole) const {
    auto starts = llvm::map_to_vector(lines, [&](Index line) { return matrix.at(line, 0); });
    Value zero = a.constant(0, a.lanes);
    Values sums(to.count * lines.size(), zero);
    sums = emitFor(b, 0, whole, a.lanes, sums, [&](Index k, ValueRange before) {
      Values vectors = read(starts, k);
      Values after;
      for (int64_t row : llvm::seq(to.count)) {
        Value own = a.read(from.at(row, 0) + k, a.lanes);
        for (Value vector : vectors)
          after.push_back(emitMma(b, a.instruction, own, vector, before[after.size()]));
      }
      return after;
    });
    size_t real = sums.size();
    sums.resize(llvm::alignTo(real, a.lanes), zero);
    Value totals;
    for (size_t i : llvm::seq(real)) {
      if (i % a.lanes == 0)
        totals = sumEach(b, Values(ArrayRef(sums).slice(i, a.lanes)));
      accumulate(slice(b, totals, i % a.lanes, 1),
                 to.at(i / lines.size(), 0) + lines[i % lines.size()]);
    }
  }

  /// Each line gives one term of the results up to `whole`.
  void emitMultiples(ArrayRef<Index> lines, Index whole) const {
    auto starts = llvm::map_to_vector(lines, [&](Index line) { return matrix.at(0, line); });
    Values factors;
    for (int64_t row : llvm::seq(to.count))
      for (Index line : lines)
        factors.push_back(repeat(b, a.read(from.at(row, 0) + line, 1), a.lanes));
    emitFor(b, 0, whole, a.lanes, [&](Index i) {
      Values vectors = read(starts, i);
      const Value *factor = factors.begin();
      for (int64_t row : llvm::seq(to.count)) {
        Address place = to.at(row, 0) + i;
        Value sum = a.read(place, a.lanes);
        for (Value vector : vectors)
          sum = emitMma(b, a.instruction, *factor++, vector, sum);
        storeVector(b, sum, place);
      }
    });
  }

  void emitScalars(Index firstResult, Index firstTerm) const {
    if ((equal(firstResult, count) | equal(firstTerm, depth)).is(true))
      return;
    emitFor(b, firstTerm, depth, 1, [&](Index k) {
      emitFor(b, firstResult, count, 1, [&](Index i) {
        Value element = a.read(matrix.at(i, k), 1);
        for (int64_t row : llvm::seq(to.count))
          accumulate(arith::MulFOp::create(b, a.read(from.at(row, 0) + k, 1), element),
                     to.at(row, 0) + i);
      });
    });
  }
};

class FewRows {
public:
  FewRows(const Attention &attention, int64_t rows) : a(attention), b(a.b), rows(rows) {}

  void emit() {
    // Streams are long if a block is, and then their starts should not fall in one set of a cache.
    // But where the heads of one key are adjacent, a stream is one key of many heads.
    constexpr int64_t kLongBlock = 1008;
    constexpr int64_t kShortBlock = 16;
    constexpr int64_t kMostTogether = 32;
    bool isInterleaved =
        a.depth.getStride(a.op.kKey).is(1) && a.batches.getStride(a.op.kKey).isSameAs(a.depth.size);
    int64_t block = isInterleaved ? kShortBlock : kLongBlock;
    int64_t together = isInterleaved ? kMostTogether : 1;

    Index workers = a.countUsefulWorkers({b, sw::MachineOp::create(b).getWorkers()});
    Index groups = ceilDiv(a.rows.size, rows);
    Index items = a.batches.size * groups;
    Split shares = {items, min(roundUp(ceilDiv(items, together), workers), items)};

    // The scores, and then the state of each group of rows that is under way.
    scores = {{}, rows, a.lanes, block + a.lanes};
    std::array all = {&query, &results, &statistics.maxima, &statistics.sums};
    std::array<Index, 4> lengths = {a.depth.size, a.columns.size, 1, 1};
    Index stateSize = 0;
    for (auto [strips, length] : llvm::zip_equal(all, lengths)) {
      *strips = {{}, rows, a.lanes, roundUp(length, a.lanes)};
      stateSize = stateSize + strips->spacing * rows;
    }
    Index size = scores.spacing * rows + stateSize * together;

    emitGrid(b, shares.parts, workers, [&](Index begin, Index end) {
      scores.origin = allocateScratch(b, a.type, size);
      Address offsets = allocateScratch(b, b.getIndexType(), rows);
      emitFor(b, begin, end, 1, [&](Index share) {
        Index first = shares.begin(share);
        Index last = shares.end(share);
        auto forEachGroup = [&](function_ref<void(const RowGroup &)> body) {
          emitFor(b, first, last, 1, [&](Index item) {
            Address next = scores.at(rows, 0) + (item - first) * stateSize;
            for (Strips *strips : all) {
              strips->origin = next;
              next = strips->at(rows, 0);
            }
            SmallVector<Index> at = delinearize(item, {max(a.batches.size, 1), groups});
            body({at[0], at[1] * rows, rows});
          });
        };
        forEachGroup([&](const RowGroup &group) { start(group); });
        a.forEachKeyBlock(block, [&](const KeyRange &keys) {
          forEachGroup([&](const RowGroup &group) {
            KeyRange range = a.trim(keys, group, statistics.maxima, offsets);
            emitIf(b, range.count > 0, [&] { emitStep(group, range); });
          });
        });
        forEachGroup([&](const RowGroup &group) { finish(group); });
      });
    });
  }

private:
  /// Runs `body` on each vector of some of a run, with its places in an operand and in scratch.
  using VectorBody = function_ref<void(Address, Address, int64_t length)>;
  void forEachVector(unsigned operand, const RowGroup &group, const AttentionAxis &axis,
                     Index first, Index count, const Strips &strips, VectorBody body) const {
    Index stride = axis.getStride(operand);
    emitFor(b, 0, rows, 1, [&](Index row) {
      Address start = a.getRow(operand, group, row) + axis.getOffset(operand, first);
      a.forEachVector(axis, count, stride.is(1), [&](Index i, int64_t length) {
        Address place = start + i * stride;
        body(place, strips.origin + row * strips.spacing + i, length);
      });
    });
  }

  void forEachVector(unsigned operand, const RowGroup &group, const AttentionAxis &axis,
                     const Strips &strips, VectorBody body) const {
    axis.forEachRun(b, [&](Index run) {
      forEachVector(operand, group, axis, run, axis.getRunLength(), advance(strips, run), body);
    });
  }

  static Strips advance(Strips strips, Index elements) {
    strips.origin = strips.origin + elements;
    return strips;
  }

  void start(const RowGroup &group) const {
    forEachVector(a.op.kQuery, group, a.depth, query,
                  [&](Address from, Address to, int64_t length) {
                    storeVector(b, a.scaleQuery(a.read(from, length)), to);
                  });
    a.fill(results, results.spacing / a.lanes, 0);
    a.fill(statistics.maxima, 1, -std::numeric_limits<double>::infinity());
    a.fill(statistics.sums, 1, 0);
    if (!a.op.isOnline())
      return;
    auto load = [&](Address from, Address to, int64_t length) {
      storeVector(b, a.read(from, length), to);
    };
    forEachVector(a.output, group, a.columns, results, load);
    forEachVector(a.output + 1, group, a.point, statistics.maxima,
                  [&](Address from, Address to, int64_t) {
                    storeVector(b, repeat(b, a.read(from, 1), a.lanes), to);
                  });
    forEachVector(a.output + 2, group, a.point, statistics.sums, load);
  }

  void finish(const RowGroup &group) const {
    auto store = [&](Address to, Address from, int64_t length) {
      storeVector(b, a.convert(a.read(from, length), to.getElementType()), to);
    };
    for (int64_t row : llvm::seq(rows)) {
      Address sums = statistics.sums.at(row, 0);
      storeVector(b, repeat(b, sumLanes(b, a.read(sums, a.lanes)), a.lanes), sums);
    }
    if (a.op.isOnline()) {
      forEachVector(a.output + 1, group, a.point, statistics.maxima, store);
      forEachVector(a.output + 2, group, a.point, statistics.sums, store);
    } else {
      a.normalize(results, ceilDiv(a.columns.size, a.lanes), statistics.sums);
    }
    forEachVector(a.output, group, a.columns, results, store);
  }

  void emitStep(const RowGroup &group, const KeyRange &range) const {
    auto getStart = [&](unsigned operand, const AttentionAxis &axis, Index run) {
      return a.getBatch(operand, group.batch) + a.keys.getOffset(operand, range.first) +
             axis.getOffset(operand, run);
    };

    Index length = ceilDiv(range.count, a.lanes);
    a.fill(scores, length, 0);
    a.depth.forEachRun(b, [&](Index run) {
      unsigned key = a.op.kKey;
      Factor keys = {getStart(key, a.depth, run), a.keys.getStride(key), a.depth.getStride(key)};
      Product{a, b, advance(query, run), keys, range.count, a.depth.getRunLength(), scores}.emit();
    });
    a.applyRegion(scores, length, {scores.origin, scores.spacing, 1}, group, range);
    emitIf(b, range.isMasked, [&] {
      forEachVector(a.op.kMask, group, a.keys, range.first, range.count, scores,
                    [&](Address mask, Address place, int64_t count) {
                      Value before = a.read(place, count);
                      storeVector(b, a.applyMask(before, a.read(mask, count)), place);
                    });
    });
    // The lanes past the last key must weigh nothing.
    a.fill(advance(scores, range.count), 1, -std::numeric_limits<double>::infinity());
    a.weigh(scores, length, /*lanesAreKeys=*/true, statistics, results,
            ceilDiv(a.columns.size, a.lanes));
    a.columns.forEachRun(b, [&](Index run) {
      unsigned value = a.op.kValue;
      Factor values = {getStart(value, a.columns, run), a.columns.getStride(value),
                       a.keys.getStride(value)};
      Product{a, b, scores, values, a.columns.getRunLength(), range.count, advance(results, run)}
          .emit();
    });
  }

  const Attention &a;
  Emitter &b;
  int64_t rows;
  Strips scores;
  /// These are of the group whose code is being emitted.
  Strips query;
  Strips results;
  Statistics statistics;
};

} // namespace

void emitFewRows(const Attention &attention, int64_t rows) { FewRows(attention, rows).emit(); }

} // namespace stepwell
