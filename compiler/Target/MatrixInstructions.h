// The table of matrix instructions: C[m, n] += A[m, k] * B[n, k], by the lanes of a subgroup.

#ifndef STEPWELL_COMPILER_TARGET_MATRIXINSTRUCTIONS_H
#define STEPWELL_COMPILER_TARGET_MATRIXINSTRUCTIONS_H

#include "compiler/Target/GpuChip.h"
#include "compiler/Target/TileLayout.h"

namespace stepwell {

/// What an instruction multiplies, from the narrowest.
enum class Factor : uint8_t { I8, E4M3, E4M3Fnuz, F16, BF16, TF32, F32 };

Type getType(MLIRContext *context, Factor factor);
Type getSumType(MLIRContext *context, Factor factor);
int64_t getBits(Factor factor);

struct MatrixInstruction {
  /// Where it takes A and B from.
  enum class Operands : uint8_t {
    Registers,
    /// Whole tiles in shared memory. A may also be in registers; `b` is not given.
    Shared,
    /// Vulkan's cooperative matrices, whose layouts only the driver knows. `c` is how lanes read
    /// the sums back from shared memory.
    Opaque,
  };

  int64_t getM() const { return c.getExtent(0); }
  int64_t getN() const { return c.getExtent(1); }
  int64_t countLanes() const { return c.countThreads(); }

  std::string name;
  /// The chips that have it, with spaces between.
  StringRef chips;
  Factor factor;
  int64_t k;
  /// As [m, k], [n, k] and [m, n]. The order of k is any that A and B share.
  TileLayout a;
  TileLayout b;
  TileLayout c;
  /// The end of the name of AMD's intrinsic, or the PTX instruction.
  std::string code;
  Operands operands = Operands::Registers;
  /// What a Vulkan chip needs for it.
  int64_t GpuFeatures::*feature = nullptr;
};

/// A chip's rows for one kind of factor are in the order in which they are preferred.
ArrayRef<MatrixInstruction> getMatrixInstructions();
SmallVector<const MatrixInstruction *> getMatrixInstructions(const GpuChip &chip);
/// Both give null if `chip` lacks it.
const MatrixInstruction *findWarpgroupInstruction(const GpuChip &chip, Factor factor, int64_t n);
const MatrixInstruction *findMatrixInstruction(const GpuChip &chip, StringRef name);

} // namespace stepwell

#endif // STEPWELL_COMPILER_TARGET_MATRIXINSTRUCTIONS_H
