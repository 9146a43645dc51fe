// The Vulkan loader, and the devices that it finds.

#ifndef STEPWELL_RUNTIME_VULKAN_INSTANCE_H
#define STEPWELL_RUNTIME_VULKAN_INSTANCE_H

#include "runtime/Fork.h"
#include "runtime/Status.h"
#include "runtime/Vulkan/Adapter.h"

namespace stepwell::vulkan {

inline constexpr char kLoaderLibrary[] = "libvulkan.so.1";

/// Opens `library` for good, and finds the one function that leads to all others.
Status openLoader(const char *library, PFN_vkGetInstanceProcAddr &lookUp);

/// Safe from any thread once it has started. It outlives the devices that are opened from it.
class Instance {
public:
  Instance() = default;
  ~Instance();
  Instance(const Instance &) = delete;
  Instance &operator=(const Instance &) = delete;

  /// Fails unless it finds a device.
  Status start(PFN_vkGetInstanceProcAddr lookUp);

  /// The driver's threads do not exist in the child of a fork(), so no call into it may be made.
  bool hasForked() const { return isInChild; }

  Functions vk;
  /// GPUs first, then software.
  std::vector<Adapter> adapters;

private:
  Status findAdapters();

  VkInstance handle = VK_NULL_HANDLE;
  bool isInChild = false;
  ForkHook forkHook{nullptr, [this] { isInChild = true; }};
};

} // namespace stepwell::vulkan

#endif // STEPWELL_RUNTIME_VULKAN_INSTANCE_H
