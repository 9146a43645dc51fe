// One step of an operand of a matrix instruction, as [wide, k], in each of some stages of shared
// memory. This is where the layout that suits a load from memory becomes that of the instruction.

#ifndef STEPWELL_COMPILER_CODEGEN_GPU_MMA_STAGEDTILE_H
#define STEPWELL_COMPILER_CODEGEN_GPU_MMA_STAGEDTILE_H

#include "compiler/Codegen/GPU/Mma/MatrixCore.h"
#include "compiler/Codegen/GPU/Mma/Swizzle.h"

namespace stepwell {

class StagedTile {
public:
  struct Shape {
    std::array<int64_t, 2> extents;
    /// The dimension that is contiguous in memory.
    int64_t fastest;
    int64_t stages;
    bool isCopied;
  };

  StagedTile(const MatrixCore &core, size_t side, Shape shape);

  /// Both take a thread's elements in `loading` by their numbers along the two dimensions.
  void store(Index stage, function_ref<Value(size_t, size_t)> getElement) const;
  /// For the first element of each 16 bytes, it needs a `memref.load`, and whether not to copy
  /// zeros.
  void copy(Index stage, function_ref<std::pair<Value, Condition>(size_t, size_t)> getLoad) const;

  /// What `MatrixCore::multiply` takes of the operand that starts at `k`, or one of its equal
  /// parts.
  Values read(Index stage, int64_t k, int64_t part = 0, int64_t parts = 1) const;

  Shape shape;
  TileLayout loading;

private:
  TileLayout chooseLoading() const;
  int64_t toOffset(std::array<int64_t, 2> position) const;
  Index findStart(const TileLayout &layout) const;
  Swizzle::Access describe(const TileLayout &layout, bool reads) const;
  void forEachRun(Index stage, function_ref<void(Index, std::array<size_t, 2>)> visit) const;

  Workgroup &workgroup;
  int64_t perWord;
  /// Null unless it is read as cooperative matrices. Those allow no swizzle, so rows are padded.
  gpu::MMAMatrixType opaque;
  /// Whether lanes read through `sw.load_blocks`.
  bool readsBlocks;
  /// The dimension that is contiguous here.
  int64_t major;
  /// Which words each thread names when it reads.
  TileLayout reading;
  Swizzle swizzle;
  Index loadingStart;
  Index readingStart;
  int64_t rowWords;
  int64_t stageWords;
  Shared shared;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_GPU_MMA_STAGEDTILE_H
