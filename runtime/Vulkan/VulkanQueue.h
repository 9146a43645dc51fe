// The runtime's queues and command buffers, on Vulkan.

#ifndef STEPWELL_RUNTIME_VULKAN_VULKANQUEUE_H
#define STEPWELL_RUNTIME_VULKAN_VULKANQUEUE_H

#include "runtime/Driver.h"
#include "runtime/Vulkan/MemoryPool.h"

namespace stepwell::vulkan {

/// The allocation that an address is in. A `DeviceAddress::buffer` is a `MemoryPool::Piece`.
inline Region allocationOf(DeviceAddress address) {
  return static_cast<const MemoryPool::Piece *>(address.buffer)->region;
}

/// It calls Vulkan only once it is given work, so this cannot fail.
std::unique_ptr<Queue> createQueue(Gpu &gpu, MemoryPool &devicePool, MemoryPool &stagingPool);

} // namespace stepwell::vulkan

#endif // STEPWELL_RUNTIME_VULKAN_VULKANQUEUE_H
