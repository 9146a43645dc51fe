// Whatever is newer than Vulkan 1.1 is asked for as an extension, even where it has become part of
// the core, so that every device takes the same path.

#include "runtime/Vulkan/Adapter.h"

#include "runtime/Text.h"

#include <algorithm>
#include <utility>

namespace stepwell::vulkan {
namespace {

template <typename Head, typename Link>
void chain(Head &head, Link &link) {
  link.pNext = std::exchange(head.pNext, &link);
}

/// The structs of the features that `GpuFeatures` reports.
struct FeatureStructs {
  VkPhysicalDeviceFeatures2 core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDevice16BitStorageFeatures storage16{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES};
  VkPhysicalDevice8BitStorageFeatures storage8{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_8BIT_STORAGE_FEATURES};
  VkPhysicalDeviceShaderIntegerDotProductFeatures dot{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES};
};

class Extensions {
public:
  Extensions(const Functions &vk, VkPhysicalDevice handle) {
    uint32_t count = 0;
    vk.vkEnumerateDeviceExtensionProperties(handle, nullptr, &count, nullptr);
    list.resize(count);
    vk.vkEnumerateDeviceExtensionProperties(handle, nullptr, &count, list.data());
  }

  bool has(std::string_view name) const {
    return std::ranges::any_of(list, [&](const auto &one) { return one.extensionName == name; });
  }

private:
  std::vector<VkExtensionProperties> list;
};

void readFeatures(const Functions &vk, const Extensions &extensions, Adapter &adapter) {
  FeatureStructs found;
  chain(found.core, found.storage16);
  if (extensions.has(VK_KHR_8BIT_STORAGE_EXTENSION_NAME))
    chain(found.core, found.storage8);
  if (extensions.has(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME))
    chain(found.core, found.dot);
  vk.vkGetPhysicalDeviceFeatures2(adapter.handle, &found.core);

  adapter.features.int64 = found.core.features.shaderInt64;
  adapter.features.float64 = found.core.features.shaderFloat64;
  adapter.features.storage8 = found.storage8.storageBuffer8BitAccess;
  adapter.features.storage16 = found.storage16.storageBuffer16BitAccess;
  adapter.features.dot = found.dot.shaderIntegerDotProduct;
}

/// Returns the driver's name and version, if it tells them.
std::string readProperties(const Functions &vk, const Extensions &extensions, Adapter &adapter) {
  VkPhysicalDeviceProperties2 core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2};
  VkPhysicalDeviceSubgroupProperties subgroup{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
  VkPhysicalDeviceMaintenance3Properties allocation{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES};
  VkPhysicalDeviceSubgroupSizeControlProperties sizes{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES};
  VkPhysicalDeviceFloatControlsProperties floats{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES};
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): only its texts are read.
  VkPhysicalDeviceDriverProperties driver{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
  chain(core, subgroup);
  chain(core, allocation);
  if (extensions.has(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME))
    chain(core, sizes);
  if (extensions.has(VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME))
    chain(core, floats);
  if (extensions.has(VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME))
    chain(core, driver);
  vk.vkGetPhysicalDeviceProperties2(adapter.handle, &core);

  const VkPhysicalDeviceLimits &limits = core.properties.limits;
  GpuFeatures &features = adapter.features;
  features.floatControls = floats.shaderSignedZeroInfNanPreserveFloat32;
  if ((subgroup.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT) &&
      (subgroup.supportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT))
    features.subgroup = sizes.minSubgroupSize ? sizes.minSubgroupSize : subgroup.subgroupSize;
  features.threads =
      std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]);
  features.sharedBytes = limits.maxComputeSharedMemorySize;
  features.buffers = std::min({limits.maxPerStageDescriptorStorageBuffers,
                               limits.maxDescriptorSetStorageBuffers, limits.maxPerStageResources});
  adapter.maxAllocationBytes = allocation.maxMemoryAllocationSize;
  std::string version = driver.driverInfo;
  return driver.driverName + (version.empty() ? "" : " " + version);
}

bool chooseQueue(const Functions &vk, Adapter &adapter) {
  uint32_t count = 0;
  vk.vkGetPhysicalDeviceQueueFamilyProperties(adapter.handle, &count, nullptr);
  std::vector<VkQueueFamilyProperties> families(count);
  vk.vkGetPhysicalDeviceQueueFamilyProperties(adapter.handle, &count, families.data());
  auto found = std::ranges::find_if(
      families, [](const auto &family) { return family.queueFlags & VK_QUEUE_COMPUTE_BIT; });
  if (found == families.end())
    return false;
  adapter.queueFamily = found - families.begin();
  adapter.timestampBits = found->timestampValidBits;
  return true;
}

} // namespace

std::optional<Adapter> Adapter::examine(const Functions &vk, VkPhysicalDevice handle) {
  Adapter adapter{handle};
  vk.vkGetPhysicalDeviceProperties(handle, &adapter.properties);
  if (adapter.properties.apiVersion < VK_API_VERSION_1_1 || !chooseQueue(vk, adapter))
    return std::nullopt;
  vk.vkGetPhysicalDeviceMemoryProperties(handle, &adapter.memory);
  Extensions extensions(vk, handle);
  readFeatures(vk, extensions, adapter);

  std::vector<std::string> parts{adapter.properties.deviceName};
  if (std::string driver = readProperties(vk, extensions, adapter); !driver.empty())
    parts.push_back(driver);
  if (adapter.isSoftware())
    parts.emplace_back("in software");
  if (std::vector<std::string> words = spellFeatures(adapter.features); !words.empty())
    parts.push_back("+" + join(words, " +"));
  adapter.description = join(parts);
  return adapter;
}

VkResult Adapter::createDevice(const Functions &vk, VkDevice &device) const {
  FeatureStructs wanted;
  wanted.core.features.shaderInt64 = features.int64;
  wanted.core.features.shaderFloat64 = features.float64;
  wanted.storage16.storageBuffer16BitAccess = features.storage16;
  wanted.storage8.storageBuffer8BitAccess = features.storage8;
  wanted.dot.shaderIntegerDotProduct = features.dot;
  std::vector<const char *> extensions;
  chain(wanted.core, wanted.storage16);
  if (features.storage8) {
    chain(wanted.core, wanted.storage8);
    extensions.push_back(VK_KHR_8BIT_STORAGE_EXTENSION_NAME);
  }
  if (features.dot) {
    chain(wanted.core, wanted.dot);
    extensions.push_back(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME);
  }
  if (features.floatControls)
    extensions.push_back(VK_KHR_SHADER_FLOAT_CONTROLS_EXTENSION_NAME);

  float priority = 1;
  VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                .queueFamilyIndex = queueFamily,
                                .queueCount = 1,
                                .pQueuePriorities = &priority};
  VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                          .pNext = &wanted.core,
                          .queueCreateInfoCount = 1,
                          .pQueueCreateInfos = &queue,
                          .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                          .ppEnabledExtensionNames = extensions.data()};
  return vk.vkCreateDevice(handle, &info, nullptr, &device);
}

size_t Adapter::bindingAlignment() const {
  return std::max<size_t>(16, properties.limits.minStorageBufferOffsetAlignment);
}

size_t Adapter::maxBindingBytes() const {
  return std::min<size_t>(properties.limits.maxStorageBufferRange, size_t{1} << 31);
}

} // namespace stepwell::vulkan
