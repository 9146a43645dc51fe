// One Vulkan command buffer, and all that must live until it has run.

#ifndef STEPWELL_RUNTIME_VULKAN_BATCH_H
#define STEPWELL_RUNTIME_VULKAN_BATCH_H

#include "runtime/Gpu/Launcher.h"
#include "runtime/Vulkan/Pipelines.h"

namespace stepwell::vulkan {

using gpu::Access;
using gpu::Region;

/// A command gets a barrier before it, unasked, if it writes what another since the last barrier
/// touches, or reads what one writes. Descriptors are rounded outwards and scratch is reused, so
/// that happens to commands that the module took for independent.
class Batch final : public gpu::Batch {
public:
  Batch(Gpu &gpu, gpu::MemoryPool &stagingPool) : gpu::Batch(stagingPool), gpu(gpu) {}
  ~Batch() override;

  Status begin() override;
  bool isEmpty() const override { return !hasCommands; }

  void barrier() override;
  void copy(const Region &source, const Region &target) override;
  /// `words` are the push constants. The first is set here, for each part of the grid.
  Status dispatch(const Pipeline &pipeline, std::span<const Access> descriptors,
                  std::span<uint32_t, abi::kPushedWords> words, uint32_t workgroups);

  void startClock() override;
  void stopClock() override;

  Status submit() override;
  Status wait(uint64_t &nanoseconds) override;

private:
  using DescriptorPool = Owned<VkDescriptorPool, &Functions::vkDestroyDescriptorPool>;
  enum class Clock { Unused, Running, Stopped };

  Status create();
  Status takeDescriptorSet(const Pipeline &pipeline, VkDescriptorSet &set);
  void order(std::span<const Access> accesses);
  void placeBarrier(VkPipelineStageFlags stages, VkAccessFlags accesses);

  Gpu &gpu;
  Owned<VkCommandPool, &Functions::vkDestroyCommandPool> commandPool;
  VkCommandBuffer commands = VK_NULL_HANDLE;
  Owned<VkFence, &Functions::vkDestroyFence> fence;
  /// Null if the device has none.
  Owned<VkQueryPool, &Functions::vkDestroyQueryPool> timestamps;
  bool hasCommands = false;
  bool isRunning = false;
  Clock clock = Clock::Unused;

  /// Since the last barrier.
  std::vector<Access> unordered;
  bool needsBarrier = false;

  std::vector<DescriptorPool> descriptorPools;
  size_t poolsUsed = 0;
  /// What the last of those can still give.
  uint32_t setsLeft = 0;
  uint32_t descriptorsLeft = 0;
  std::vector<VkDescriptorBufferInfo> bufferInfos;
  std::vector<VkWriteDescriptorSet> writes;
};

} // namespace stepwell::vulkan

#endif // STEPWELL_RUNTIME_VULKAN_BATCH_H
