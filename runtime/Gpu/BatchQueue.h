// The runtime's queues and command buffers, on any GPU.

#ifndef STEPWELL_RUNTIME_GPU_BATCHQUEUE_H
#define STEPWELL_RUNTIME_GPU_BATCHQUEUE_H

#include "runtime/Gpu/Launcher.h"

namespace stepwell::gpu {

/// The allocation that an address is in. A `DeviceAddress::buffer` is a `MemoryPool::Piece`.
inline Region allocationOf(DeviceAddress address) {
  return static_cast<const MemoryPool::Piece *>(address.buffer)->region;
}

/// It calls the driver only once it is given work, so this cannot fail.
std::unique_ptr<Queue> createBatchQueue(std::unique_ptr<Launcher> launcher);

} // namespace stepwell::gpu

#endif // STEPWELL_RUNTIME_GPU_BATCHQUEUE_H
