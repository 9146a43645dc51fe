// The product of two tiles by the subgroups of a workgroup. All its layouts follow from those of
// one instruction, which is repeated in registers, and then on subgroups.

#ifndef STEPWELL_COMPILER_CODEGEN_GPU_MMA_MATRIXCORE_H
#define STEPWELL_COMPILER_CODEGEN_GPU_MMA_MATRIXCORE_H

#include "compiler/Codegen/GPU/Mma/HeldTile.h"
#include "compiler/Target/MatrixInstructions.h"

namespace stepwell {

class MatrixCore {
public:
  /// `subgroups` and `tile` are along the two dimensions of the result.
  MatrixCore(Workgroup &workgroup, const MatrixInstruction &instruction,
             std::array<int64_t, 2> subgroups, std::array<int64_t, 2> tile);

  /// Sums are a vector for each place of the instruction.
  Values makeZeros() const;
  /// Adds the product of two operands, given as words.
  void multiply(MutableArrayRef<Value> sums, ArrayRef<Value> lhs, ArrayRef<Value> rhs) const;
  HeldTile unpack(ValueRange sums) const;

  /// What one `multiply` takes along k.
  int64_t depth;
  /// As [row, k] and [column, k].
  std::array<TileLayout, 2> operands;
  /// Of the sums. A lane's neighbours lie along the columns.
  TileLayout layout;

private:
  Emitter &b;
  const MatrixInstruction &instruction;
  /// Whether it computes the transpose, with its operands swapped.
  bool isTurned;
  std::array<int64_t, 2> places = {};
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_GPU_MMA_MATRIXCORE_H
