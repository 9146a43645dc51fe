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

  bool isOpaque() const { return instruction.operands == MatrixInstruction::Operands::Opaque; }
  /// That of an opaque operand, or of the sums for side 2.
  gpu::MMAMatrixType getMatrixType(size_t side) const;

  /// Sums are a vector, or an opaque matrix, for each place of the instruction.
  Values makeZeros() const;
  /// Adds the product of two operands, given as words or as opaque matrices. The sums and the
  /// lhs may be those of some rows of places only.
  void multiply(MutableArrayRef<Value> sums, ArrayRef<Value> lhs, ArrayRef<Value> rhs) const;
  HeldTile unpack(ValueRange sums) const;

  Workgroup &workgroup;
  const MatrixInstruction &instruction;
  /// How often a subgroup repeats the instruction along each dimension.
  std::array<int64_t, 2> places = {};
  /// What one `multiply` takes along k.
  int64_t depth;
  /// As [row, k] and [column, k].
  std::array<TileLayout, 2> operands;
  /// Of the sums. A lane's neighbours lie along the columns.
  TileLayout layout;

private:
  Values readBack(ValueRange matrices) const;

  Emitter &b;
  /// Whether it computes the transpose, with its operands swapped.
  bool isTurned;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_GPU_MMA_MATRIXCORE_H
