// One Vulkan command buffer, and all that must live until it has run.

#ifndef STEPWELL_RUNTIME_VULKAN_BATCH_H
#define STEPWELL_RUNTIME_VULKAN_BATCH_H

#include "runtime/Vulkan/MemoryPool.h"
#include "runtime/Vulkan/Pipelines.h"

namespace stepwell::vulkan {

/// What a command may do to a region.
struct Access {
  Region region;
  bool isWritten = false;
};

/// Used over and over: `begin`, commands, `submit`, `wait`.
///
/// A command gets a barrier before it, unasked, if it writes what another since the last barrier
/// touches, or reads what one writes. Descriptors are rounded outwards and scratch is reused, so
/// that happens to commands that the module took for independent.
class Batch {
public:
  Batch(Gpu &gpu, MemoryPool &stagingPool) : gpu(gpu), stagingPool(stagingPool) {}
  ~Batch();
  Batch(const Batch &) = delete;
  Batch &operator=(const Batch &) = delete;

  Status begin();
  bool isEmpty() const { return !hasCommands; }

  /// Memory that the host can see, and that lasts until `releaseStaging`.
  Status takeStaging(size_t bytes, Region &region);
  void releaseStaging() noexcept;

  void barrier();
  /// The two are as long as each other, and not empty.
  void copy(const Region &source, const Region &target);
  /// `words` are the push constants. The first is set here, for each part of the grid.
  Status dispatch(const Pipeline &pipeline, std::span<const Access> descriptors,
                  std::span<uint32_t, abi::kPushedWords> words, uint32_t workgroups);

  /// The commands between the first `startClock` and the `stopClock` after it are timed.
  void startClock();
  void stopClock();

  /// Does not wait.
  Status submit();
  /// Afterwards the host sees what the commands wrote. Adds the time that they took.
  Status wait(uint64_t &nanoseconds);

private:
  using DescriptorPool = Owned<VkDescriptorPool, &Functions::vkDestroyDescriptorPool>;
  enum class Clock { Unused, Running, Stopped };

  Status create();
  Status takeDescriptorSet(const Pipeline &pipeline, VkDescriptorSet &set);
  void order(std::span<const Access> accesses);
  void placeBarrier(VkPipelineStageFlags stages, VkAccessFlags accesses);

  Gpu &gpu;
  MemoryPool &stagingPool;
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

  std::vector<MemoryPool::Allocation> staging;
  /// The rest of the last of those.
  Region freeStaging;
};

} // namespace stepwell::vulkan

#endif // STEPWELL_RUNTIME_VULKAN_BATCH_H
