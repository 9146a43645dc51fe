#include "runtime/Vulkan/Batch.h"

#include <algorithm>

namespace stepwell::vulkan {
namespace {

constexpr VkPipelineStageFlags kStages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags kWrites = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags kReads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

constexpr uint32_t kSetsInPool = 256;
constexpr uint32_t kDescriptorsInPool = 2048;
/// Past this many, a barrier costs less than the search for a conflict.
constexpr size_t kMaxUnordered = 256;

VkBuffer bufferOf(const Region &region) { return static_cast<VkBuffer>(region.buffer); }

} // namespace

Batch::~Batch() {
  if (isRunning && !gpu.instance.hasForked())
    (void)guard([&] { return gpu.wait(fence); });
}

Status Batch::create() {
  const Functions &vk = gpu.vk;
  VkFenceCreateInfo unsignaled{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
  STEPWELL_TRY(fence.create(gpu, "create a fence", vk.vkCreateFence, &unsignaled));
  VkQueryPoolCreateInfo queries{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                .queryCount = 2};
  if (gpu.adapter.timestampBits > 0)
    STEPWELL_TRY(timestamps.create(gpu, "create timestamps", vk.vkCreateQueryPool, &queries));
  VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                               .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                               .queueFamilyIndex = gpu.adapter.queueFamily};
  STEPWELL_TRY(commandPool.create(gpu, "create a command pool", vk.vkCreateCommandPool, &pool));
  VkCommandBufferAllocateInfo buffer{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                     .commandPool = commandPool,
                                     .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
                                     .commandBufferCount = 1};
  return gpu.check(vk.vkAllocateCommandBuffers(gpu.handle, &buffer, &commands),
                   "create a command buffer");
}

Status Batch::begin() {
  const Functions &vk = gpu.vk;
  STEPWELL_TRY(gpu.checkUsable());
  if (!commands)
    STEPWELL_TRY(create());
  STEPWELL_TRY(gpu.check(vk.vkResetCommandPool(gpu.handle, commandPool, 0), "record commands"));
  for (; poolsUsed > 0; --poolsUsed)
    vk.vkResetDescriptorPool(gpu.handle, descriptorPools[poolsUsed - 1], 0);
  setsLeft = 0;
  hasCommands = false;
  clock = Clock::Unused;
  // Vulkan lets submissions overlap, and an earlier one may have used the same memory.
  needsBarrier = true;
  VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  return gpu.check(vk.vkBeginCommandBuffer(commands, &info), "record commands");
}

void Batch::barrier() { needsBarrier = true; }

void Batch::placeBarrier(VkPipelineStageFlags stages, VkAccessFlags accesses) {
  VkMemoryBarrier memory{.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                         .srcAccessMask = kWrites,
                         .dstAccessMask = accesses};
  gpu.vk.vkCmdPipelineBarrier(commands, kStages, stages, 0, 1, &memory, 0, nullptr, 0, nullptr);
}

void Batch::order(std::span<const Access> accesses) {
  auto conflicts = [&](const Access &access) {
    return std::ranges::any_of(unordered, [&](const Access &earlier) {
      return (access.isWritten || earlier.isWritten) && access.region.overlaps(earlier.region);
    });
  };
  if (needsBarrier || unordered.size() > kMaxUnordered ||
      std::ranges::any_of(accesses, conflicts)) {
    placeBarrier(kStages, kReads | kWrites);
    unordered.clear();
    needsBarrier = false;
  }
  unordered.insert(unordered.end(), accesses.begin(), accesses.end());
  hasCommands = true;
}

void Batch::copy(const Region &source, const Region &target) {
  const Access accesses[] = {{source, false}, {target, true}};
  order(accesses);
  VkBufferCopy range{source.offset, target.offset, source.bytes};
  gpu.vk.vkCmdCopyBuffer(commands, bufferOf(source), bufferOf(target), 1, &range);
}

Status Batch::takeDescriptorSet(const Pipeline &pipeline, VkDescriptorSet &set) {
  uint32_t count = pipeline.descriptorCount();
  if (setsLeft == 0 || descriptorsLeft < count) {
    // A pool that is kept has at least the usual size, so a larger set takes a new one.
    uint32_t capacity = std::max(count, kDescriptorsInPool);
    if (poolsUsed == descriptorPools.size() || capacity > kDescriptorsInPool) {
      VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, capacity};
      VkDescriptorPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                      .maxSets = kSetsInPool,
                                      .poolSizeCount = 1,
                                      .pPoolSizes = &size};
      DescriptorPool pool;
      STEPWELL_TRY(pool.create(gpu, "create descriptors", gpu.vk.vkCreateDescriptorPool, &info));
      descriptorPools.resize(std::max(descriptorPools.size(), poolsUsed + 1));
      descriptorPools[poolsUsed] = std::move(pool);
    }
    ++poolsUsed;
    setsLeft = kSetsInPool;
    descriptorsLeft = capacity;
  }
  --setsLeft;
  descriptorsLeft -= count;
  VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                   .descriptorPool = descriptorPools[poolsUsed - 1],
                                   .descriptorSetCount = 1,
                                   .pSetLayouts = pipeline.setLayout.address()};
  return gpu.check(gpu.vk.vkAllocateDescriptorSets(gpu.handle, &info, &set), "create descriptors");
}

Status Batch::dispatch(const Pipeline &pipeline, std::span<const Access> descriptors,
                       std::span<uint32_t, abi::kPushedWords> words, uint32_t workgroups) {
  const Functions &vk = gpu.vk;
  VkDescriptorSet set = VK_NULL_HANDLE;
  STEPWELL_TRY(takeDescriptorSet(pipeline, set));
  bufferInfos.resize(descriptors.size());
  writes.resize(descriptors.size());
  for (uint32_t slot = 0; slot < descriptors.size(); ++slot) {
    const Region &region = descriptors[slot].region;
    bufferInfos[slot] = {bufferOf(region), region.offset, region.bytes};
    writes[slot] = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                    .dstSet = set,
                    .dstBinding = slot,
                    .descriptorCount = 1,
                    .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                    .pBufferInfo = &bufferInfos[slot]};
  }
  vk.vkUpdateDescriptorSets(gpu.handle, writes.size(), writes.data(), 0, nullptr);
  vk.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle);
  vk.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.layout, 0, 1, &set,
                             0, nullptr);

  uint32_t limit = gpu.adapter.properties.limits.maxComputeWorkGroupCount[0];
  for (uint32_t first = 0; first < workgroups;) {
    uint32_t count = std::min(limit, workgroups - first);
    words[0] = first;
    order(descriptors);
    vk.vkCmdPushConstants(commands, pipeline.layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                          words.size_bytes(), words.data());
    vk.vkCmdDispatch(commands, count, 1, 1);
    first += count;
  }
  return {};
}

// Both timestamps are written once all earlier commands have finished.

void Batch::startClock() {
  if (!timestamps || clock != Clock::Unused)
    return;
  gpu.vk.vkCmdResetQueryPool(commands, timestamps, 0, 2);
  gpu.vk.vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps, 0);
  clock = Clock::Running;
}

void Batch::stopClock() {
  if (clock != Clock::Running)
    return;
  gpu.vk.vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps, 1);
  clock = Clock::Stopped;
}

Status Batch::submit() {
  stopClock();
  if (hasCommands)
    placeBarrier(VK_PIPELINE_STAGE_HOST_BIT, VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
  STEPWELL_TRY(gpu.check(gpu.vk.vkEndCommandBuffer(commands), "record commands"));
  if (!hasCommands)
    return {};
  STEPWELL_TRY(gpu.check(gpu.vk.vkResetFences(gpu.handle, 1, fence.address()), "submit commands"));
  STEPWELL_TRY(gpu.submit(commands, fence));
  isRunning = true;
  return {};
}

Status Batch::wait(uint64_t &nanoseconds) {
  if (!std::exchange(isRunning, false))
    return {};
  if (gpu.instance.hasForked())
    return gpu.checkUsable();
  STEPWELL_TRY(gpu.wait(fence));
  if (clock != Clock::Stopped)
    return {};
  uint64_t ticks[2] = {};
  STEPWELL_TRY(gpu.check(gpu.vk.vkGetQueryPoolResults(
                             gpu.handle, timestamps, 0, 2, sizeof ticks, ticks, sizeof ticks[0],
                             VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
                         "read the timestamps"));
  uint64_t elapsed = (ticks[1] - ticks[0]) & (UINT64_MAX >> (64 - gpu.adapter.timestampBits));
  nanoseconds += static_cast<uint64_t>(static_cast<double>(elapsed) *
                                       gpu.adapter.properties.limits.timestampPeriod);
  return {};
}

} // namespace stepwell::vulkan
