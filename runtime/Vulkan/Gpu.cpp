#include "runtime/Vulkan/Gpu.h"

#include "runtime/Vulkan/Result.h"

namespace stepwell::vulkan {

Gpu::~Gpu() {
  pipelineCache = {};
  if (handle && !instance.hasForked())
    vk.vkDestroyDevice(handle, nullptr);
}

Status Gpu::open() {
  STEPWELL_TRY(checkUsable());
  VkDevice created = VK_NULL_HANDLE;
  STEPWELL_TRY(check(adapter.createDevice(vk, created), "open the Vulkan device"));
  handle = created;
  vk.vkGetDeviceQueue(handle, adapter.queueFamily, 0, &queue);
  VkPipelineCacheCreateInfo info{VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO};
  return pipelineCache.create(*this, "create a pipeline cache", vk.vkCreatePipelineCache, &info);
}

Status Gpu::check(VkResult result, std::string_view action) {
  if (result == VK_ERROR_DEVICE_LOST)
    isLost = true;
  return toStatus(result, action);
}

Status Gpu::checkUsable() const {
  if (instance.hasForked())
    return {SW_UNSUPPORTED, "Vulkan cannot be used after fork(), once the parent has started it"};
  return toStatus(isLost ? VK_ERROR_DEVICE_LOST : VK_SUCCESS, "go on");
}

Status Gpu::submit(VkCommandBuffer commands, VkFence fence) {
  VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                    .commandBufferCount = 1,
                    .pCommandBuffers = &commands};
  std::scoped_lock lock(queueMutex);
  return check(vk.vkQueueSubmit(queue, 1, &info, fence), "submit commands");
}

Status Gpu::wait(VkFence fence) {
  VkResult result = VK_TIMEOUT;
  while (result == VK_TIMEOUT)
    result = vk.vkWaitForFences(handle, 1, &fence, VK_TRUE, UINT64_MAX);
  if (result != VK_SUCCESS) {
    // The caller is about to free what the work uses.
    std::scoped_lock lock(queueMutex);
    if (vk.vkQueueWaitIdle(queue) != VK_SUCCESS)
      result = VK_ERROR_DEVICE_LOST;
  }
  return check(result, "finish the commands");
}

} // namespace stepwell::vulkan
