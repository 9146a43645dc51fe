#include "runtime/Gpu/PooledDevice.h"

#include "runtime/Gpu/BatchQueue.h"
#include "runtime/Machine.h"

#include <cstring>

namespace stepwell::gpu {

PooledDevice::PooledDevice(std::unique_ptr<MemorySource> source)
    : source(std::move(source)), allocator(std::make_shared<Allocator>(usableMemoryBytes())) {}

Status PooledDevice::allocate(size_t bytes, DeviceBuffer &buffer) {
  MemoryPool::Allocation memory;
  STEPWELL_TRY(devicePool.allocate(bytes, memory));
  buffer.handle = memory.get();
  buffer.bytes = bytes;
  buffer.allocation = {memory.release(), {this}};
  return {};
}

Status PooledDevice::read(DeviceAddress address, void *target, size_t bytes) {
  STEPWELL_TRY(source->checkUsable());
  if (bytes == 0)
    return {};
  if (const std::byte *host = allocationOf(address).host) {
    std::memcpy(target, host + address.offset, bytes);
    return {};
  }
  std::scoped_lock lock(readMutex);
  if (!readQueue)
    readQueue = createQueue();
  std::unique_ptr<CommandBuffer> commands = readQueue->createCommandBuffer();
  commands->download(address, target, bytes);
  return readQueue->wait(readQueue->submit(*commands, nullptr));
}

void PooledDevice::deallocate(void *allocation) noexcept {
  MemoryPool::Piece::Free()(static_cast<MemoryPool::Piece *>(allocation));
}

} // namespace stepwell::gpu
