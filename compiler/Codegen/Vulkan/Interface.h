// Decides how a shader meets the driver, as runtime/Abi.h describes it.

#ifndef STEPWELL_COMPILER_CODEGEN_VULKAN_INTERFACE_H
#define STEPWELL_COMPILER_CODEGEN_VULKAN_INTERFACE_H

#include "compiler/Codegen/GPU/Shader.h"
#include "compiler/Target/GpuChip.h"

namespace stepwell {

struct ShaderInterface : ShaderArguments {
  explicit ShaderInterface(gpu::LaunchOp launch);

  int64_t countWords() const { return 1 + std::ssize(buffers) + std::ssize(words); }

  GpuChip chip;
  int64_t slotCount = 0;
  bool hasRecord = false;
  /// Whether a thread may make more trips than some drivers allow.
  bool mayLoopLong = false;
};

/// Ends the launch's body with a check that its loops were not cut short. `zero` is an `index` that
/// the driver cannot know to be 0.
void checkLoopsRan(gpu::LaunchOp launch, Value zero);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_VULKAN_INTERFACE_H
