// A Vulkan device as the runtime sees it, and the list of those that this machine has.

#include "runtime/Vulkan/VulkanDriver.h"

#include "runtime/Gpu/BatchQueue.h"
#include "runtime/Gpu/DeviceList.h"
#include "runtime/Gpu/PooledDevice.h"
#include "runtime/Text.h"
#include "runtime/Vulkan/Launcher.h"

#include <algorithm>

namespace stepwell::vulkan {
namespace {

class VulkanDevice final : public gpu::PooledDevice {
public:
  VulkanDevice(const Instance &instance, const Adapter &adapter)
      : PooledDevice(std::make_unique<Gpu>(instance, adapter)), gpu(static_cast<Gpu &>(*source)) {}

  Status open() { return gpu.open(); }

  std::string_view kind() const override { return "vulkan"; }

  std::string findLacking(std::span<const std::string> features) const override {
    std::vector<std::string> lacking;
    for (const std::string &word : features) {
      GpuFeatures needed;
      if (!parseFeature(word, needed))
        lacking.push_back(word);
      for (auto [name, field] : kGpuFeatures)
        if (int64_t offered = gpu.adapter.features.*field; needed.*field > offered)
          lacking.push_back(word + (offered ? " (it has " + std::to_string(offered) + ")" : ""));
    }
    return lacking.empty()
               ? ""
               : join(lacking) + ", which " + gpu.adapter.properties.deviceName + " lacks";
  }

  Status load(const ModuleVariant &, const SharedObject &hostCode,
              std::unique_ptr<Executable> &executable) override {
    auto pipelines = std::make_unique<Pipelines>(gpu);
    STEPWELL_TRY(pipelines->load(hostCode));
    executable = std::move(pipelines);
    return {};
  }

  std::unique_ptr<Queue> createQueue() override {
    return gpu::createBatchQueue(std::make_unique<Launcher>(gpu, devicePool, stagingPool));
  }

private:
  Gpu &gpu;
};

/// What the system's loader finds.
struct System {
  System() {
    PFN_vkGetInstanceProcAddr lookUp = nullptr;
    list.absence = openLoader(kLoaderLibrary, lookUp);
    if (!list.absence.failed())
      list.absence = instance.start(lookUp);
    for (const Adapter &adapter : instance.adapters)
      list.add(adapter.description);
  }

  /// Made on first use and never destroyed: at exit, the loader's drivers may already be gone.
  static const System &get() {
    static const System *const kSystem = new System;
    return *kSystem;
  }

  Instance instance;
  gpu::DeviceList list{"vulkan", "Vulkan"};
};

std::span<const sw_device_info> listDevices() noexcept {
  return gpu::listOrNone([] { return System::get().list.devices(); });
}

Status openSystemDevice(size_t index, const sw_device_options &, std::unique_ptr<Device> &device) {
  STEPWELL_TRY(System::get().list.require(index));
  return openDevice(System::get().instance, index, device);
}

} // namespace

Status openDevice(const Instance &instance, size_t index, std::unique_ptr<Device> &device) {
  auto opened = std::make_unique<VulkanDevice>(instance, instance.adapters[index]);
  STEPWELL_TRY(opened->open());
  device = std::move(opened);
  return {};
}

} // namespace stepwell::vulkan

namespace stepwell {

constinit const Driver kVulkanDriver{"vulkan", vulkan::listDevices, vulkan::openSystemDevice};

std::string describeVulkanDevice(size_t index, GpuDescription &description) {
  const auto &system = vulkan::System::get();
  if (Status status = system.list.require(index); status.failed())
    return status.message();
  const vulkan::Adapter &adapter = system.instance.adapters[index];
  description = {adapter.features, adapter.isSoftware()};
  return "";
}

} // namespace stepwell
