// AMD's Ryzen AI NPUs, as far as the choice of a schedule depends on them.

#ifndef STEPWELL_COMPILER_TARGET_NPUCHIP_H
#define STEPWELL_COMPILER_TARGET_NPUCHIP_H

#include "compiler/Target/Target.h"

namespace stepwell {

/// A core's multiply-accumulate, on an lhs of m x k and an rhs of k x n.
struct NpuInstruction {
  /// The type of both operands.
  StringRef type;
  int64_t m, k, n;
  int64_t multipliesPerCycle;
};

struct NpuChip {
  static constexpr int64_t kRows = 4;
  /// The row of the shim tiles is 0, and that of the memory tiles 1.
  static constexpr int64_t kFirstCoreRow = 2;
  static constexpr int64_t kWordBytes = 4;
  /// What a core's stack leaves of its 64 KiB.
  static constexpr int64_t kCoreBytes = 63 << 10;
  static constexpr int64_t kMemoryTileBytes = 512 << 10;
  /// The largest size of a DMA's dimension on a core, and on the other tiles.
  static constexpr int64_t kCoreWrap = 255;
  static constexpr int64_t kWrap = 1023;
  /// A shim's longest stride in words, and the most steps of its fourth dimension.
  static constexpr int64_t kShimStride = 1 << 20;
  static constexpr int64_t kShimRepeats = 64;
  /// The tasks that a channel can queue.
  static constexpr int64_t kQueueDepth = 4;

  /// Null if the cores have none for operands of that type.
  const NpuInstruction *findInstruction(Type operand) const;

  StringRef name;
  StringRef description;
  int64_t columns;
  double gigahertz;
  /// What all shim tiles together move to and from the host's memory.
  double hostBytesPerCycle;
  std::array<NpuInstruction, 4> instructions;
};

ArrayRef<NpuChip> getNpuChips();

/// Null unless `target` is an NPU.
const NpuChip *findNpuChip(sw::TargetAttr target);

/// But for its name, the result describes this machine's CPU, which runs what the array cannot.
llvm::Expected<sw::TargetAttr> resolveNpuTarget(MLIRContext *context, StringRef name,
                                                StringRef chip, ArrayRef<StringRef> added);

} // namespace stepwell

#endif // STEPWELL_COMPILER_TARGET_NPUCHIP_H
