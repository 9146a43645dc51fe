// The table of GPUs.

#ifndef STEPWELL_COMPILER_TARGET_GPUCHIP_H
#define STEPWELL_COMPILER_TARGET_GPUCHIP_H

#include "compiler/Target/Target.h"
#include "runtime/GpuFeatures.h"

namespace stepwell {

/// Features decide what is legal. The rest decides only speed.
struct GpuChip : GpuFeatures {
  /// Whether shared memory is faster than the caches, so that staging in it pays.
  bool hasFastSharedMemory = true;
  /// The 32-bit registers that a thread can use before too few threads run at once.
  int64_t registers = 128;
  /// Whether a CPU runs the threads as lanes of its vectors. A load then costs far more than a
  /// multiplication, and a barrier more still.
  bool isSoftware = false;
  /// The multiprocessors or compute units of its largest model.
  int64_t cores = 64;
  /// Workgroups go in turn to so many dies, each with an L2 cache of its own.
  int64_t dies = 1;

  /// Shared memory serves this many words at once, one from each bank.
  int64_t banks = 32;
  /// AMD serves reads of 16 bytes to lanes that are no neighbours: those whose numbers differ by
  /// an XOR of any of these.
  std::array<int64_t, 4> wideReadLanes = {};

  /// The name of its row, and that row's family.
  StringRef name = {};
  Family family = Family::Vulkan;
  /// Whether the user lets f32 factors be cut to 10 bits of fraction.
  bool allowsTf32 = false;
};

struct GpuRow {
  Family family;
  StringRef name;
  /// Empty for a row that only completes what a device says of itself.
  StringRef description;
  GpuChip chip;
};

ArrayRef<GpuRow> getGpuRows();

/// `chip` is a row, the number of a device, or empty for the first device.
llvm::Expected<sw::TargetAttr> resolveGpuTarget(MLIRContext *context, StringRef name,
                                                StringRef chip, ArrayRef<StringRef> wanted);

/// Raises `needs` to the features in a list with commas.
void addNeeds(StringRef list, GpuFeatures &needs);

bool isKnownGpu(sw::TargetAttr target);
GpuChip getGpuChip(sw::TargetAttr target);

} // namespace stepwell

#endif // STEPWELL_COMPILER_TARGET_GPUCHIP_H
