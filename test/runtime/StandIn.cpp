#include "test/runtime/StandIn.h"

#include "runtime/Vulkan/VulkanDriver.h"

#include <stdexcept>

namespace stepwell::test {

static StandIn *current = nullptr;

template <auto Function, typename Result, typename... Arguments>
void StandIn::intercept(const char *name, Result (*real)(Arguments...)) {
  static const char *savedName;
  static Result (*savedReal)(Arguments...);
  savedName = name;
  savedReal = real;
  instance.vk.*Function = [](Arguments... arguments) -> Result {
    if (current) {
      std::scoped_lock lock(current->mutex);
      // Vulkan does not let the first fail, and the second is all that is left after a failed wait.
      std::string_view called = savedName;
      bool canFail = called != "vkResetDescriptorPool" && called != "vkQueueWaitIdle";
      if constexpr (std::is_same_v<Result, VkResult>)
        if (VkResult result = canFail && current->inject ? current->inject(called) : VK_SUCCESS)
          return result;
      ++current->calls[savedName];
    }
    return savedReal(arguments...);
  };
}

StandIn::StandIn() {
  PFN_vkGetInstanceProcAddr lookUp = nullptr;
  Status status = vulkan::openLoader(vulkan::kLoaderLibrary, lookUp);
  if (!status.failed())
    status = instance.start(lookUp);
  if (status.failed())
    throw std::runtime_error(status.message());
  current = this;
#define STEPWELL_INTERCEPT(name) intercept<&vulkan::Functions::name>(#name, instance.vk.name);
  STEPWELL_VULKAN_FUNCTIONS(STEPWELL_INTERCEPT)
#undef STEPWELL_INTERCEPT
}

StandIn::~StandIn() { current = nullptr; }

Status StandIn::open(std::unique_ptr<Device> &device) {
  return vulkan::openDevice(instance, 0, device);
}

int StandIn::count(const std::string &function) {
  std::scoped_lock lock(mutex);
  return calls[function];
}

std::vector<std::string> StandIn::findLeaks() {
  std::vector<std::string> leaks;
  for (std::string kind :
       {"Buffer", "CommandPool", "DescriptorPool", "DescriptorSetLayout", "Device", "Fence",
        "PipelineCache", "PipelineLayout", "QueryPool", "ShaderModule"})
    if (count("vkCreate" + kind) != count("vkDestroy" + kind))
      leaks.push_back(kind);
  if (count("vkCreateComputePipelines") != count("vkDestroyPipeline"))
    leaks.emplace_back("Pipeline");
  if (count("vkAllocateMemory") != count("vkFreeMemory"))
    leaks.emplace_back("Memory");
  return leaks;
}

} // namespace stepwell::test
