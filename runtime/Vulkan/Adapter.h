// What a physical device offers.

#ifndef STEPWELL_RUNTIME_VULKAN_ADAPTER_H
#define STEPWELL_RUNTIME_VULKAN_ADAPTER_H

#include "runtime/GpuFeatures.h"
#include "runtime/Vulkan/Functions.h"

#include <optional>

namespace stepwell::vulkan {

struct Adapter {
  /// Nothing if it lacks Vulkan 1.1 or a queue for compute shaders.
  static std::optional<Adapter> examine(const Functions &vk, VkPhysicalDevice handle);

  /// Opens it with one queue, and with all of its `features` on.
  VkResult createDevice(const Functions &vk, VkDevice &device) const;

  VkPhysicalDevice handle = VK_NULL_HANDLE;
  /// One line for people.
  std::string description;
  GpuFeatures features;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  uint32_t queueFamily = 0;
  /// Zero if the queue has no timestamps.
  uint32_t timestampBits = 0;
  size_t maxAllocationBytes = 0;

  bool isSoftware() const { return properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU; }
  /// Where a descriptor may start. Shaders load 16 bytes at once.
  size_t bindingAlignment() const;
  /// The longest descriptor. Shaders compute byte offsets in 32 bits.
  size_t maxBindingBytes() const;
};

} // namespace stepwell::vulkan

#endif // STEPWELL_RUNTIME_VULKAN_ADAPTER_H
