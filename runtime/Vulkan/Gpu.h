// An open Vulkan device: its handle, its one queue, and whether it still works.

#ifndef STEPWELL_RUNTIME_VULKAN_GPU_H
#define STEPWELL_RUNTIME_VULKAN_GPU_H

#include "runtime/Gpu/MemorySource.h"
#include "runtime/Vulkan/Instance.h"

#include <atomic>
#include <utility>

namespace stepwell::vulkan {

class Gpu;

/// Owns one Vulkan object of a device.
template <typename Handle, auto Destroy>
class Owned {
public:
  Owned() = default;
  Owned(Owned &&other) noexcept
      : gpu(other.gpu), handle(std::exchange(other.handle, VK_NULL_HANDLE)) {}
  Owned &operator=(Owned &&other) noexcept {
    std::swap(gpu, other.gpu);
    std::swap(handle, other.handle);
    return *this;
  }
  ~Owned();

  /// Calls `function(device, arguments..., allocator, &handle)`, as most objects are made.
  template <typename Function, typename... Arguments>
  Status create(Gpu &owner, std::string_view action, Function function, Arguments... arguments);

  operator Handle() const { return handle; }
  const Handle *address() const { return &handle; }

private:
  const Gpu *gpu = nullptr;
  Handle handle = VK_NULL_HANDLE;
};

/// Safe from any thread.
class Gpu final : public gpu::MemorySource {
public:
  Gpu(const Instance &instance, const Adapter &adapter)
      : instance(instance), adapter(adapter), vk(instance.vk) {}
  ~Gpu() override;
  Gpu(const Gpu &) = delete;
  Gpu &operator=(const Gpu &) = delete;

  Status open();

  /// As `toStatus`, and remembers a lost device.
  Status check(VkResult result, std::string_view action);

  Status checkUsable() const override;
  bool hasForked() const override { return instance.hasForked(); }
  size_t alignment() const override { return adapter.bindingAlignment(); }
  Status reserve(gpu::MemoryKind kind, size_t bytes, size_t heldBytes,
                 std::unique_ptr<gpu::Reservation> &reservation) override;

  Status submit(VkCommandBuffer commands, VkFence fence);
  /// Even after a failure, the work behind `fence` no longer runs.
  Status wait(VkFence fence);

  const Instance &instance;
  const Adapter &adapter;
  const Functions &vk;
  VkDevice handle = VK_NULL_HANDLE;
  Owned<VkPipelineCache, &Functions::vkDestroyPipelineCache> pipelineCache;

private:
  std::mutex queueMutex;
  VkQueue queue = VK_NULL_HANDLE;
  std::atomic<bool> isLost = false;
};

template <typename Handle, auto Destroy>
Owned<Handle, Destroy>::~Owned() {
  if (handle && !gpu->instance.hasForked())
    (gpu->vk.*Destroy)(gpu->handle, handle, nullptr);
}

template <typename Handle, auto Destroy>
template <typename Function, typename... Arguments>
Status Owned<Handle, Destroy>::create(Gpu &owner, std::string_view action, Function function,
                                      Arguments... arguments) {
  // A function that fails may leave anything in its result.
  Handle created = VK_NULL_HANDLE;
  STEPWELL_TRY(owner.check(function(owner.handle, arguments..., nullptr, &created), action));
  Owned replaced = std::move(*this);
  gpu = &owner;
  handle = created;
  return {};
}

} // namespace stepwell::vulkan

#endif // STEPWELL_RUNTIME_VULKAN_GPU_H
