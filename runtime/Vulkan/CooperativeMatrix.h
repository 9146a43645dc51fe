// What the driver uses of VK_KHR_cooperative_matrix, which is newer than Debian 12's headers.

#ifndef STEPWELL_RUNTIME_VULKAN_COOPERATIVEMATRIX_H
#define STEPWELL_RUNTIME_VULKAN_COOPERATIVEMATRIX_H

#include "runtime/Vulkan/Functions.h"

namespace stepwell::vulkan {

inline constexpr char kMatrixExtension[] = "VK_KHR_cooperative_matrix";

struct MatrixFeatures {
  int32_t sType = 1000506000;
  void *pNext = nullptr;
  VkBool32 cooperativeMatrix = VK_FALSE;
  VkBool32 robustBufferAccess = VK_FALSE;
};

/// One product that a device can do.
struct MatrixProperties {
  enum Component : int32_t { Float16 = 0, Float32 = 1, Signed8 = 3, Signed32 = 5 };
  static constexpr int32_t kSubgroupScope = 3;

  int32_t sType = 1000506001;
  void *pNext = nullptr;
  uint32_t m = 0;
  uint32_t n = 0;
  uint32_t k = 0;
  /// Of A, B, C and the result.
  Component components[4] = {};
  VkBool32 saturates = VK_FALSE;
  int32_t scope = 0;
};

} // namespace stepwell::vulkan

#endif // STEPWELL_RUNTIME_VULKAN_COOPERATIVEMATRIX_H
