// Turns what a kernel launches into descriptors and commands.

#ifndef STEPWELL_RUNTIME_VULKAN_LAUNCHER_H
#define STEPWELL_RUNTIME_VULKAN_LAUNCHER_H

#include "runtime/Vulkan/Batch.h"

namespace stepwell::vulkan {

class Launcher final : public gpu::Launcher {
public:
  Launcher(Gpu &gpu, gpu::MemoryPool &devicePool, gpu::MemoryPool &stagingPool)
      : gpu::Launcher(devicePool), adapter(gpu.adapter), commands(gpu, stagingPool) {}

  gpu::Batch &batch() override { return commands; }

private:
  /// A buffer of the launch in hand.
  struct Operand : Access {
    /// Where the shader finds it: `region`, or a copy of that.
    Region bound;
  };

  Status launchShader(const gpu::Launch &launch) override;
  std::optional<Region> cover(std::span<const Operand> group) const;
  Status gather(std::span<Operand> group);
  Status bind(std::span<Operand> group);
  Status addRecord(const abi::Shader &shader);

  const Adapter &adapter;
  Batch commands;

  // Of the launch in hand.
  std::vector<Operand> operands;
  std::vector<Access> descriptors;
  std::vector<uint32_t> words;
};

} // namespace stepwell::vulkan

#endif // STEPWELL_RUNTIME_VULKAN_LAUNCHER_H
