// The Vulkan functions that the driver calls. They are looked up, so that nothing links to Vulkan.

#ifndef STEPWELL_RUNTIME_VULKAN_FUNCTIONS_H
#define STEPWELL_RUNTIME_VULKAN_FUNCTIONS_H

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

// All are in Vulkan 1.1.
#define STEPWELL_VULKAN_FUNCTIONS(X)                                                               \
  X(vkAllocateCommandBuffers)                                                                      \
  X(vkAllocateDescriptorSets)                                                                      \
  X(vkAllocateMemory)                                                                              \
  X(vkBeginCommandBuffer)                                                                          \
  X(vkBindBufferMemory)                                                                            \
  X(vkCmdBindDescriptorSets)                                                                       \
  X(vkCmdBindPipeline)                                                                             \
  X(vkCmdCopyBuffer)                                                                               \
  X(vkCmdDispatch)                                                                                 \
  X(vkCmdPipelineBarrier)                                                                          \
  X(vkCmdPushConstants)                                                                            \
  X(vkCmdResetQueryPool)                                                                           \
  X(vkCmdWriteTimestamp)                                                                           \
  X(vkCreateBuffer)                                                                                \
  X(vkCreateCommandPool)                                                                           \
  X(vkCreateComputePipelines)                                                                      \
  X(vkCreateDescriptorPool)                                                                        \
  X(vkCreateDescriptorSetLayout)                                                                   \
  X(vkCreateDevice)                                                                                \
  X(vkCreateFence)                                                                                 \
  X(vkCreatePipelineCache)                                                                         \
  X(vkCreatePipelineLayout)                                                                        \
  X(vkCreateQueryPool)                                                                             \
  X(vkCreateShaderModule)                                                                          \
  X(vkDestroyBuffer)                                                                               \
  X(vkDestroyCommandPool)                                                                          \
  X(vkDestroyDescriptorPool)                                                                       \
  X(vkDestroyDescriptorSetLayout)                                                                  \
  X(vkDestroyDevice)                                                                               \
  X(vkDestroyFence)                                                                                \
  X(vkDestroyInstance)                                                                             \
  X(vkDestroyPipeline)                                                                             \
  X(vkDestroyPipelineCache)                                                                        \
  X(vkDestroyPipelineLayout)                                                                       \
  X(vkDestroyQueryPool)                                                                            \
  X(vkDestroyShaderModule)                                                                         \
  X(vkEndCommandBuffer)                                                                            \
  X(vkEnumerateDeviceExtensionProperties)                                                          \
  X(vkEnumeratePhysicalDevices)                                                                    \
  X(vkFreeMemory)                                                                                  \
  X(vkGetBufferMemoryRequirements)                                                                 \
  X(vkGetDeviceQueue)                                                                              \
  X(vkGetPhysicalDeviceFeatures2)                                                                  \
  X(vkGetPhysicalDeviceMemoryProperties)                                                           \
  X(vkGetPhysicalDeviceProperties)                                                                 \
  X(vkGetPhysicalDeviceProperties2)                                                                \
  X(vkGetPhysicalDeviceQueueFamilyProperties)                                                      \
  X(vkGetQueryPoolResults)                                                                         \
  X(vkMapMemory)                                                                                   \
  X(vkQueueSubmit)                                                                                 \
  X(vkQueueWaitIdle)                                                                               \
  X(vkResetCommandPool)                                                                            \
  X(vkResetDescriptorPool)                                                                         \
  X(vkResetFences)                                                                                 \
  X(vkUpdateDescriptorSets)                                                                        \
  X(vkWaitForFences)

namespace stepwell::vulkan {

struct MatrixProperties;

struct Functions {
#define STEPWELL_DECLARE(name) PFN_##name name = nullptr;
  STEPWELL_VULKAN_FUNCTIONS(STEPWELL_DECLARE)
#undef STEPWELL_DECLARE

  /// Null if no device has cooperative matrices.
  VkResult (*listMatrixProperties)(VkPhysicalDevice, uint32_t *, MatrixProperties *) = nullptr;
};

} // namespace stepwell::vulkan

#endif // STEPWELL_RUNTIME_VULKAN_FUNCTIONS_H
