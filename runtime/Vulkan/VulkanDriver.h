// The driver for Vulkan devices.

#ifndef STEPWELL_RUNTIME_VULKAN_VULKANDRIVER_H
#define STEPWELL_RUNTIME_VULKAN_VULKANDRIVER_H

#include "runtime/Driver.h"

namespace stepwell {

extern const Driver kVulkanDriver;

namespace vulkan {

class Instance;

/// Opens one of the devices that `instance` found. The driver's own is that of the system's loader.
Status openDevice(const Instance &instance, size_t index, std::unique_ptr<Device> &device);

} // namespace vulkan
} // namespace stepwell

#endif // STEPWELL_RUNTIME_VULKAN_VULKANDRIVER_H
