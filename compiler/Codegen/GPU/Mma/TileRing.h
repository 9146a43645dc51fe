// Stages of shared memory that Hopper's copy engine fills, and that runs of 128 threads multiply
// where they are. Each stage has a phased barrier for "full" and one for "empty":
//
//   producer:  await empty;  expect the bytes at full;  copy
//   consumer:  await full;  multiply;  arrive at empty
//
// A turn is one use of a stage. They count from 0, all through a workgroup's life.

#ifndef STEPWELL_COMPILER_CODEGEN_GPU_MMA_TILERING_H
#define STEPWELL_COMPILER_CODEGEN_GPU_MMA_TILERING_H

#include "compiler/Codegen/GPU/Workgroup.h"
#include "compiler/Target/MatrixInstructions.h"

namespace stepwell {

class TileRing {
public:
  struct Operand {
    /// `tensor` is in memory, with `sizes` as [batch, wide, k], though k comes before wide there
    /// unless it `isAlongK`. Must be called outside the launch.
    Operand(Emitter &b, Value tensor, std::array<Index, 3> sizes, bool isAlongK,
            std::array<int64_t, 2> extents);

    Value buffer;
    /// In the order of memory, as are those of a tile.
    Values sizes;
    bool isAlongK;
    int64_t rows;
    int64_t columns;
  };
  /// The start of a tile, as [batch, wide, k].
  using Corner = std::array<Index, 3>;

  /// All threads must reach it. The first `consumers` multiply.
  TileRing(Workgroup &workgroup, ArrayRef<Operand> operands, Factor factor, int64_t stages,
           int64_t consumers);

  /// By one thread.
  void fill(Index turn, ArrayRef<Corner> corners) const;
  void awaitFull(Index turn) const;
  /// By all consumers, once they have awaited what they started on it.
  void release(Index turn, Condition condition = true) const;

  /// An operand of `sw.mma_async`.
  struct Factors {
    Value source;
    Value index = nullptr;
    IntegerAttr pitch = nullptr;
  };
  Factors locate(size_t operand, Index turn, Index wide, int64_t k) const;
  /// Starts `sums += lhs[i] * rhs[i]`, as one group.
  Value multiply(const MatrixInstruction &instruction, ArrayRef<Factors> lhs, ArrayRef<Factors> rhs,
                 Value sums) const;

private:
  Value getFull(Index turn) const { return (turn % stages * 4).get(b); }
  Value getEmpty(Index turn) const { return (turn % stages * 4 + 2).get(b); }
  int64_t countWords(const Operand &operand) const {
    return operand.rows * operand.columns / perWord;
  }

  Workgroup &workgroup;
  Emitter &b;
  ArrayRef<Operand> operands;
  int64_t perWord;
  int64_t stages;
  Values tiles;
  Value barriers;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_GPU_MMA_TILERING_H
