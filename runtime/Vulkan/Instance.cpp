#include "runtime/Vulkan/Instance.h"

#include "runtime/Vulkan/Result.h"

#include <dlfcn.h>

#include <algorithm>

namespace stepwell::vulkan {

Status openLoader(const char *library, PFN_vkGetInstanceProcAddr &lookUp) {
  void *loader = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  void *symbol = loader ? dlsym(loader, "vkGetInstanceProcAddr") : nullptr;
  if (!symbol) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps the message for each thread.
    const char *reason = dlerror();
    return {SW_NOT_FOUND, std::string("the Vulkan loader is missing or broken (") +
                              (reason ? reason : library) + ")"};
  }
  lookUp = reinterpret_cast<PFN_vkGetInstanceProcAddr>(symbol);
  return {};
}

Instance::~Instance() {
  if (handle && vk.vkDestroyInstance && !hasForked())
    vk.vkDestroyInstance(handle, nullptr);
}

Status Instance::start(PFN_vkGetInstanceProcAddr lookUp) {
  auto create = reinterpret_cast<PFN_vkCreateInstance>(lookUp(nullptr, "vkCreateInstance"));
  VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                .pEngineName = "Stepwell",
                                .apiVersion = VK_API_VERSION_1_1};
  VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                            .pApplicationInfo = &application};
  VkInstance created = VK_NULL_HANDLE;
  STEPWELL_TRY(toStatus(create ? create(&info, nullptr, &created) : VK_ERROR_INCOMPATIBLE_DRIVER,
                        "start Vulkan"));
  handle = created;

  const char *missing = nullptr;
  auto find = [&]<typename Function>(Function &function, const char *name) {
    function = reinterpret_cast<Function>(lookUp(handle, name));
    missing = function ? missing : name;
  };
#define STEPWELL_FIND(name) find(vk.name, #name);
  STEPWELL_VULKAN_FUNCTIONS(STEPWELL_FIND)
#undef STEPWELL_FIND
  if (missing)
    return {SW_NOT_FOUND, std::string("the Vulkan loader is older than 1.1: it lacks ") + missing};
  find(vk.listMatrixProperties, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR");
  return findAdapters();
}

Status Instance::findAdapters() {
  uint32_t count = 0;
  // The loader calls it a failure to initialize when none of its drivers finds a device.
  if (VkResult result = vk.vkEnumeratePhysicalDevices(handle, &count, nullptr);
      result != VK_ERROR_INITIALIZATION_FAILED)
    STEPWELL_TRY(toStatus(result, "list the Vulkan devices"));
  if (count == 0)
    return {SW_NOT_FOUND, "no installed Vulkan driver finds a device"};
  std::vector<VkPhysicalDevice> handles(count);
  STEPWELL_TRY(toStatus(vk.vkEnumeratePhysicalDevices(handle, &count, handles.data()),
                        "list the Vulkan devices"));
  handles.resize(count);

  for (VkPhysicalDevice device : handles) {
    if (std::optional<Adapter> adapter = Adapter::examine(vk, device)) {
      auto place = adapter->isSoftware() ? adapters.end()
                                         : std::ranges::find_if(adapters, &Adapter::isSoftware);
      adapters.insert(place, std::move(*adapter));
    }
  }
  if (adapters.empty())
    return {SW_NOT_FOUND, "no device has Vulkan 1.1 and compute shaders"};
  return {};
}

} // namespace stepwell::vulkan
