// Whatever is newer than Vulkan 1.1 is asked for as an extension, even where it has become part of
// the core, so that every device takes the same path.

#include "runtime/Vulkan/Adapter.h"

#include "runtime/Text.h"
#include "runtime/Vulkan/CooperativeMatrix.h"

#include <algorithm>
#include <array>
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

  /// What cooperative matrices need.
  MatrixFeatures matrices;
  VkPhysicalDeviceVulkanMemoryModelFeatures memoryModel{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES};
  VkPhysicalDeviceShaderFloat16Int8Features narrow{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES};
  VkPhysicalDeviceSubgroupSizeControlFeatures sizes{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};

  void chainThoseOfMatrices() {
    chain(core, matrices);
    chain(core, memoryModel);
    chain(core, narrow);
    chain(core, sizes);
  }

  /// Once the memory model is on, shaders that do without it need its device scope for atomics.
  std::array<VkBool32 *, 7> listThoseOfMatrices() {
    return {&matrices.cooperativeMatrix,
            &memoryModel.vulkanMemoryModel,
            &memoryModel.vulkanMemoryModelDeviceScope,
            &narrow.shaderFloat16,
            &narrow.shaderInt8,
            &sizes.subgroupSizeControl,
            &sizes.computeFullSubgroups};
  }
};

constexpr std::array<const char *, 4> kMatrixExtensions = {
    kMatrixExtension, VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME,
    VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME};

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
  if (std::ranges::all_of(kMatrixExtensions,
                          [&](const char *name) { return extensions.has(name); }))
    found.chainThoseOfMatrices();
  vk.vkGetPhysicalDeviceFeatures2(adapter.handle, &found.core);

  adapter.features.memoryModel =
      std::ranges::all_of(found.listThoseOfMatrices(), [](const VkBool32 *x) { return *x; });
  adapter.features.int64 = found.core.features.shaderInt64;
  adapter.features.float64 = found.core.features.shaderFloat64;
  adapter.features.storage8 = found.storage8.storageBuffer8BitAccess;
  adapter.features.storage16 = found.storage16.storageBuffer16BitAccess;
  adapter.features.dot = found.dot.shaderIntegerDotProduct;
}

/// Those for subgroups of the least size, which is the one that the compiler counts on.
void readMatrixShapes(const Functions &vk, Adapter &adapter) {
  uint32_t count = 0;
  vk.listMatrixProperties(adapter.handle, &count, nullptr);
  std::vector<MatrixProperties> all(count);
  vk.listMatrixProperties(adapter.handle, &count, all.data());
  for (const CooperativeShape &shape : kCooperativeShapes) {
    using enum MatrixProperties::Component;
    std::array components = shape.ofIntegers ? std::array{Signed8, Signed8, Signed32, Signed32}
                                             : std::array{Float16, Float16, Float32, Float32};
    auto matches = [&](const MatrixProperties &one) {
      return one.m == shape.side && one.n == shape.side && one.k == shape.k && !one.saturates &&
             one.scope == MatrixProperties::kSubgroupScope &&
             std::ranges::equal(one.components, components);
    };
    adapter.features.*shape.field =
        adapter.features.subgroup == shape.lanes && std::ranges::any_of(all, matches);
  }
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
  if (features.memoryModel && vk.listMatrixProperties &&
      (sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT))
    readMatrixShapes(vk, adapter);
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
  if (features.memoryModel) {
    wanted.chainThoseOfMatrices();
    for (VkBool32 *feature : wanted.listThoseOfMatrices())
      *feature = VK_TRUE;
    extensions.insert(extensions.end(), kMatrixExtensions.begin(), kMatrixExtensions.end());
  }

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
