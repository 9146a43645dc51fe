// A contraction on matrix cores. Its work is a list of items: each a tile, and a range of its
// steps.

#ifndef STEPWELL_COMPILER_CODEGEN_GPU_MMA_MMAMATMUL_H
#define STEPWELL_COMPILER_CODEGEN_GPU_MMA_MMAMATMUL_H

#include "compiler/Codegen/GPU/Mma/MatrixCore.h"
#include "compiler/Codegen/GPU/TiledMatmul.h"
#include "compiler/Dialect/Gpu.h"

namespace stepwell {

class MmaMatmul : public TiledMatmul {
public:
  MmaMatmul(Evaluator &evaluator, sw::KernelOp kernel, sw::GpuMmaAttr schedule);

  Index countItems() const { return countTiles() * schedule.getSplits(); }
  /// Gives its first step, and the one after its last.
  std::pair<Index, Index> enterItem(Index number);
  MatrixCore makeCore(Workgroup &workgroup) const;
  void finishItem(Workgroup &workgroup, const HeldTile &sums);
  /// The second launch, if k is split.
  void addSplits();

  sw::GpuMmaAttr schedule;
  GpuChip chip;
  const MatrixInstruction &instruction;

private:
  /// Each split has all of the result, padded to whole tiles.
  Index locatePartialSum(Index part, Index row, Index column) const;

  int64_t resultBits;
  Address partialSums;
  Index split;
};

/// The launch for an instruction that reads shared memory itself.
void launchWarpgroups(MmaMatmul &matmul);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_GPU_MMA_MMAMATMUL_H
