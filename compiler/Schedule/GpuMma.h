// How contractions and attention should run on matrix cores.

#ifndef STEPWELL_COMPILER_SCHEDULE_GPUMMA_H
#define STEPWELL_COMPILER_SCHEDULE_GPUMMA_H

#include "compiler/Schedule/Gpu.h"
#include "compiler/Schedule/Request.h"
#include "compiler/Target/MatrixInstructions.h"

namespace stepwell {

/// The shortest step along k, which is what the widest read of a subgroup takes, and the longest.
inline constexpr int64_t kShortStepBits = 512;
inline constexpr int64_t kLongStepBits = 1024;
/// What a thread moves at once, at most.
inline constexpr int64_t kChunkBits = 128;
/// What each stage needs on Hopper, besides its tiles.
inline constexpr int64_t kBarrierBytes = 16;

/// Whether a thread of Hopper's can hold that many sums, in a workgroup of `warpgroups`. Unlike any
/// other value, the sums of a `wgmma` cannot be spilled.
inline bool holdsSums(int64_t warpgroups, int64_t sums) {
  constexpr int64_t kRegisters = 65536, kOtherRegisters = 32;
  return sums + kOtherRegisters <= kRegisters / (warpgroups * 128) / 8 * 8;
}

/// Null if the chip has no instruction for these types, or if it would be mostly padding.
sw::GpuMmaAttr scheduleGpuMma(const Contraction &contraction, const GpuChip &chip);
/// The chip's row that is asked for, or null.
const MatrixInstruction *findRequested(const MmaRequest &request, const Contraction &contraction,
                                       const GpuChip &chip);
/// Null unless it fits.
sw::GpuMmaAttr scheduleAsRequested(const MmaRequest &request, const Contraction &contraction,
                                   const GpuChip &chip);
bool fits(sw::GpuMmaAttr schedule, Operation *mainOp, const GpuChip &chip);

/// An input that is all of a buffer, as [batches, wide, k] or [batches, k, wide].
struct DenseOperand {
  Loops batches;
  bool isAlongK;
};

/// Of side 0 or 1, if Hopper can copy its tiles as they are.
std::optional<DenseOperand> findDenseOperand(const Contraction &contraction,
                                             sw::GpuMmaAttr schedule, size_t side, Factor factor);

/// Null likewise.
sw::GpuMmaAttentionAttr scheduleGpuMmaAttention(sw::AttentionOp op, const GpuChip &chip);
bool fits(sw::GpuMmaAttentionAttr schedule, Operation *mainOp, const GpuChip &chip);
/// Keys or values that are all of a buffer, as [outer batches, keys, inner batches, depth or
/// columns].
struct DenseKeys {
  Loops outer;
  Loops inner;
};

/// Of `kKey` or `kValue`, if Hopper can copy its tiles as they are.
std::optional<DenseKeys> findDenseKeys(sw::AttentionOp op, unsigned operand);
/// The length of a key in shared memory.
int64_t getStagedDepth(sw::AttentionOp op);
/// Whether the keys are the last dimension of this operand.
bool isAlongKeys(sw::AttentionOp op, unsigned operand);

} // namespace stepwell

#endif // STEPWELL_COMPILER_SCHEDULE_GPUMMA_H
