// What every GPU's device does with memory.

#ifndef STEPWELL_RUNTIME_GPU_POOLEDDEVICE_H
#define STEPWELL_RUNTIME_GPU_POOLEDDEVICE_H

#include "runtime/Driver.h"
#include "runtime/Gpu/MemoryPool.h"

namespace stepwell::gpu {

class PooledDevice : public Device {
public:
  explicit PooledDevice(std::unique_ptr<MemorySource> source);

  size_t threads() const override { return 1; }
  Allocator &hostAllocator() override { return *allocator; }

  Status allocate(size_t bytes, DeviceBuffer &buffer) override;
  std::optional<DeviceBuffer> borrow(const void *, size_t) override { return std::nullopt; }
  Status read(DeviceAddress address, void *target, size_t bytes) override;

protected:
  std::unique_ptr<MemorySource> source;
  MemoryPool devicePool{*source, MemoryKind::Device};
  MemoryPool stagingPool{*source, MemoryKind::Staging};

private:
  void deallocate(void *allocation) noexcept override;

  std::shared_ptr<Allocator> allocator;
  std::mutex readMutex;
  std::unique_ptr<Queue> readQueue;
};

} // namespace stepwell::gpu

#endif // STEPWELL_RUNTIME_GPU_POOLEDDEVICE_H
