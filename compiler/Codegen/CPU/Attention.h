// Attention on buffers: its loops as five flat axes, and the steps of an online softmax that its
// two loop nests share. Each nest takes a few rows through one block of keys at a time:
//   scores = query * keys;  region;  mask;  weights = 2^(scores - max);  sums += weights * values
// Which rows and keys go together follows from the sizes alone, so threads do not change a result.

#ifndef STEPWELL_COMPILER_CODEGEN_CPU_ATTENTION_H
#define STEPWELL_COMPILER_CODEGEN_CPU_ATTENTION_H

#include "compiler/Codegen/CPU/Microkernel.h"

namespace stepwell {

/// The loops of one role, flattened. Operands go by their numbers in the op.
struct AttentionAxis {
  /// Loops that are adjacent in every operand. The last group's elements form a *run*.
  struct Group {
    Index size;
    SmallVector<Index> strides;
  };

  SmallVector<unsigned> loops;
  SmallVector<Group> groups;
  Index size;

  Index getRunLength() const { return groups.back().size; }
  Index getStride(unsigned operand) const { return groups.back().strides[operand]; }
  Index getOffset(unsigned operand, Index position) const;
  /// Runs `body` with the position of each run's first element.
  void forEachRun(Emitter &b, function_ref<void(Index)> body) const;
};

/// A few sequences of vectors in scratch: vector i of sequence j is at `i * step + j * spacing`.
struct Strips {
  Address origin;
  int64_t count;
  int64_t step;
  Index spacing;

  Address at(int64_t strip, Index i) const { return origin + i * step + spacing * strip; }
};

/// The rows that go through the keys together. Those past the op's last row repeat it.
struct RowGroup {
  Index batch;
  Index first;
  int64_t count;
};

/// Some keys of one run, by their flat positions.
struct KeyRange {
  Index first;
  Index count;
  /// Whether the mask changes any of their scores.
  Condition isMasked = false;
};

/// For each strip, a vector of maxima and one of sums.
struct Statistics {
  Strips maxima;
  Strips sums;
};

class Attention {
public:
  Attention(Emitter &b, sw::AttentionOp op, const CpuInstruction &instruction);

  /// Where a batch starts in an operand, and one of a group's rows.
  Address getBatch(unsigned operand, Index batch) const;
  Address getRow(unsigned operand, const RowGroup &group, Index row) const;
  /// How many threads the work is worth.
  Index countUsefulWorkers(Index workers) const;

  void forEachKeyBlock(int64_t longest, function_ref<void(const KeyRange &)> body) const;
  /// Covers `count` elements of a run with whole vectors if `isContiguous`, and what is left with
  /// vectors of one. `body` takes a position and a length.
  Values forEachVector(const AttentionAxis &axis, Index count, bool isContiguous,
                       ValueRange initial,
                       function_ref<Values(Index, int64_t, ValueRange)> body) const;
  void forEachVector(const AttentionAxis &axis, Index count, bool isContiguous,
                     function_ref<void(Index, int64_t)> body) const;

  /// Gives floats the arithmetic's type, or any other; an i1 mask is read as ones and zeros.
  Value read(Address from, int64_t count) const;
  Value convert(Value value, Type to) const;
  Value constant(double value, int64_t count) const;
  /// Multiplies by the scale and by log2(e).
  Value scaleQuery(Value query) const;
  void fill(const Strips &strips, Index length, double value) const;

  /// What is left of `block` without the keys at its ends that are masked for the whole group.
  /// `offsets` is scratch for an index a row.
  KeyRange trim(const KeyRange &block, const RowGroup &group, const Strips &maxima,
                Address offsets) const;
  Value applyMask(Value scores, Value mask) const;
  /// `strips` of `length` and `matrix`, whose depth is the keys, are the same scores.
  void applyRegion(const Strips &strips, Index length, const Factor &matrix, const RowGroup &group,
                   const KeyRange &range) const;
  /// Turns scores into weights, and brings the statistics and the `results` so far to the new
  /// maxima. If `lanesAreKeys`, all lanes of a strip share one maximum.
  void weigh(const Strips &scores, Index length, bool lanesAreKeys, const Statistics &statistics,
             const Strips &results, Index resultLength) const;
  void normalize(const Strips &results, Index length, const Strips &sums) const;

  Emitter &b;
  mutable sw::AttentionOp op;
  const CpuInstruction &instruction;
  int64_t lanes;
  FloatType type;
  /// The first destination's operand number.
  unsigned output;
  AttentionAxis batches;
  AttentionAxis rows;
  AttentionAxis columns;
  AttentionAxis depth;
  AttentionAxis keys;
  /// One element, for the operands that have neither columns nor depth.
  AttentionAxis point;

private:
  AttentionAxis createAxis(SmallVector<unsigned> loops) const;
  void scale(const Strips &strips, Index length, ArrayRef<Value> factors) const;

  SmallVector<AffineMap> maps;
  SmallVector<Index> loopSizes;
  SmallVector<Address> origins;
  Value factor;
};

/// Emits, before `op`, loops that compute it into the buffers of its destinations.
void expandAttention(sw::AttentionOp op, sw::AttentionScheduleAttr schedule);

/// Vectors run along the rows. Copies the keys and the values, a block at a time.
void emitPanels(const Attention &attention, RegisterTile tile, int64_t keysPerBlock);

/// For few rows: reads the keys and the values in place, once for each `rows` rows.
void emitFewRows(const Attention &attention, int64_t rows);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_CPU_ATTENTION_H
