#include "runtime/Vulkan/Result.h"

namespace stepwell::vulkan {

Status toStatus(VkResult result, std::string_view action) {
  if (result >= VK_SUCCESS) [[likely]]
    return {};
  auto error = [&](sw_code code, const std::string &reason) {
    return Status(code, "cannot " + std::string(action) + ": " + reason);
  };
  switch (result) {
  case VK_ERROR_OUT_OF_HOST_MEMORY:
    return error(SW_OUT_OF_MEMORY, "the Vulkan driver is out of host memory");
  case VK_ERROR_OUT_OF_DEVICE_MEMORY:
  case VK_ERROR_OUT_OF_POOL_MEMORY:
  case VK_ERROR_TOO_MANY_OBJECTS:
  case VK_ERROR_MEMORY_MAP_FAILED:
    return error(SW_OUT_OF_MEMORY, "the Vulkan device is out of memory");
  case VK_ERROR_DEVICE_LOST:
    return error(SW_DEVICE_LOST, "the Vulkan device was lost, as after a fault or a kernel that "
                                 "ran too long; it must be opened again");
  case VK_ERROR_INCOMPATIBLE_DRIVER:
    return error(SW_NOT_FOUND, "no driver for Vulkan 1.1 is installed");
  case VK_ERROR_INITIALIZATION_FAILED:
    return error(SW_SYSTEM_ERROR, "the Vulkan driver failed to initialize");
  case VK_ERROR_LAYER_NOT_PRESENT:
    return error(SW_SYSTEM_ERROR, "a Vulkan layer that the environment asks for is missing");
  default:
    return error(SW_SYSTEM_ERROR, "the Vulkan driver gave the error " + std::to_string(result));
  }
}

} // namespace stepwell::vulkan
