// Finds, in a launch of its own, which keys each row of an attention's mask lets through. Under a
// causal mask a workgroup then skips the keys past its diagonal, and reads the mask only on that.

#ifndef STEPWELL_COMPILER_CODEGEN_GPU_MMA_MASKSUMMARY_H
#define STEPWELL_COMPILER_CODEGEN_GPU_MMA_MASKSUMMARY_H

#include "compiler/Codegen/GPU/GpuAttention.h"
#include "compiler/Codegen/GPU/Workgroup.h"

namespace stepwell {

struct KeyRange {
  /// All other keys are masked out.
  Index begin;
  Index end;
  /// The mask does nothing to the keys before this one.
  Index firstChanged;
};

class MaskSummary {
public:
  explicit MaskSummary(GpuAttention &attention);

  /// For `count` rows from `first`, in the batch at the attention's `loops`. All threads get it.
  KeyRange find(Workgroup &workgroup, Index first, int64_t count);

private:
  static constexpr int64_t kFields = 3;

  Index locate() const { return rows->find(attention.loops) * kFields; }
  void summariseRow(Workgroup &workgroup);

  GpuAttention &attention;
  Emitter &b;
  /// The batches and rows that the mask has.
  std::optional<FlatLoops> rows;
  /// For each of those: `begin`, minus `end`, and `firstChanged`, so that the least of each counts.
  /// Null if there is no mask, or if reading it twice would cost more than it can save.
  Address summaries;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_GPU_MMA_MASKSUMMARY_H
