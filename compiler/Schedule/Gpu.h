// How kernels should run on a GPU. Each schedule is shrunk until it is within its chip's limits.

#ifndef STEPWELL_COMPILER_SCHEDULE_GPU_H
#define STEPWELL_COMPILER_SCHEDULE_GPU_H

#include "compiler/Dialect/Contraction.h"
#include "compiler/Dialect/Gpu.h"
#include "compiler/Target/GpuChip.h"

namespace stepwell {

/// No thread holds more of one tile, whatever the schedule.
inline constexpr int64_t kMostThreadTile = 256;

/// What one element takes in registers or in shared memory: whole words.
int64_t countWords(Type element);

/// Whether each is a power of 2, and their product at most `most`.
bool arePowersWithin(ArrayRef<int64_t> counts, int64_t most);

/// Whether a reduction that must keep its order only ever picks values, as an arg-max does. Most of
/// its steps then change nothing, and any step can be tried out of turn.
bool isSearch(linalg::GenericOp reduction);

/// The loop schedule, or one for a transpose.
Attribute scheduleGpuLoops(sw::KernelOp kernel, const GpuChip &chip);
bool fits(sw::GpuLoopsAttr schedule, sw::KernelOp kernel, const GpuChip &chip);
bool fits(sw::GpuTransposeAttr schedule, sw::KernelOp kernel, const GpuChip &chip);

/// The least power of 2 that is at least `size`, but no more than `most`.
int64_t roundToPower(int64_t size, int64_t most);

/// A contraction's loops as `gpu_matmul` names them, with estimates of their sizes.
struct MatmulShape {
  Loops m;
  Loops n;
  Loops k;
  bool swapped;
  std::array<int64_t, 2> extents;
  int64_t length;
  int64_t batches;
};

/// Empty if the loop schedule suits it better, as it does a product with a vector.
std::optional<MatmulShape> findMatmulShape(const Contraction &contraction);
bool coversLoops(const Contraction &contraction, ArrayRef<int64_t> m, ArrayRef<int64_t> n,
                 ArrayRef<int64_t> k, bool swapped);

/// Null if it has no such shape.
sw::GpuMatmulAttr scheduleGpuMatmul(const Contraction &contraction, const GpuChip &chip);
bool fits(sw::GpuMatmulAttr schedule, Operation *mainOp, const GpuChip &chip);
/// The elements along k that one multiplication takes.
inline int64_t getGroupDepth(sw::GpuMatmulAttr schedule) {
  return schedule.getInstruction() == "dot" ? 4 : 1;
}
/// A staged operand's rows are this much longer in shared memory, so that they start in other
/// banks.
inline constexpr int64_t kStagedPadding = 4;

Loops listLoops(sw::AttentionOp op, sw::AttentionOp::Role role);
/// The product of their sizes, up to a limit that no tile comes near.
int64_t estimateSize(sw::AttentionOp op, sw::AttentionOp::Role role, int64_t ifDynamic);

sw::GpuAttentionAttr scheduleGpuAttention(sw::AttentionOp op, const GpuChip &chip);
bool fits(sw::GpuAttentionAttr schedule, Operation *mainOp, const GpuChip &chip);

} // namespace stepwell

#endif // STEPWELL_COMPILER_SCHEDULE_GPU_H
