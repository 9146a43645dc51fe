// Generates the innermost loop of a matmul from a row of the instruction table.
//
// A tile of the result stays in registers. Each step along k loads a few vectors of the rhs, and
// multiplies each by one broadcast element of every row of the lhs. For 2 rows by 2 vectors:
//
//              rhs0   rhs1
//     lhs0    acc00  acc01
//     lhs1    acc10  acc11
//
// Each sum runs in the order of k whatever the tile's shape, so a result does not depend on where
// the threads' shares end.

#ifndef STEPWELL_COMPILER_CODEGEN_CPU_MICROKERNEL_H
#define STEPWELL_COMPILER_CODEGEN_CPU_MICROKERNEL_H

#include "compiler/Codegen/CPU/Matmul.h"

namespace stepwell {

Value emitMma(Emitter &b, const CpuInstruction &instruction, Value lhs, Value rhs, Value sum);

/// What the sums of a block start from: the initial value in the first block, and else zero.
Value getStartValue(Emitter &b, const Output &output);

/// What each of `rows` rows must start from, when the rhs has been offset to make it unsigned.
/// The rows must be padded with zeros to a whole vector.
Values getRowCorrections(Emitter &b, const CpuInstruction &instruction, const Factor &lhs,
                         int64_t rows, Index depth);

/// One prefetch in each trip of a loop, `step` elements after the last.
struct PrefetchStream {
  Address start;
  Index step;
};

struct Microkernel {
  const CpuInstruction &instruction;
  RegisterTile tile;
  /// A multiple of the instruction's k.
  Index depth;
  /// Of the instruction's type, and contiguous along k if that takes several at once.
  Factor lhs;
  /// The operand for vector `vector` of the tile at depth `k + ahead`. A trip's steps share `k`.
  function_ref<Value(Index k, int64_t ahead, int64_t vector)> loadRhs;
  Output output;
  /// If set, only these lanes of a vector are results.
  Value mask;
  /// Empty, or from `getRowCorrections`.
  ArrayRef<Value> corrections;
  /// The steps in one trip of the loop.
  int64_t unroll = 1;
  /// Fetched toward L2 while the loop runs.
  ArrayRef<PrefetchStream> streams;

  void emit(Emitter &b) const;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_CPU_MICROKERNEL_H
