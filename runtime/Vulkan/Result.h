// Vulkan's result codes as the runtime's errors.

#ifndef STEPWELL_RUNTIME_VULKAN_RESULT_H
#define STEPWELL_RUNTIME_VULKAN_RESULT_H

#include "runtime/Status.h"
#include "runtime/Vulkan/Functions.h"

namespace stepwell::vulkan {

/// Success for any result but an error. `action` follows "cannot", as in "create a buffer".
Status toStatus(VkResult result, std::string_view action);

} // namespace stepwell::vulkan

#endif // STEPWELL_RUNTIME_VULKAN_RESULT_H
