// A Vulkan device as the runtime sees it, and the list of those that this machine has.

#include "runtime/Vulkan/VulkanDriver.h"

#include "runtime/Machine.h"
#include "runtime/Text.h"
#include "runtime/Vulkan/Pipelines.h"
#include "runtime/Vulkan/VulkanQueue.h"

#include <algorithm>
#include <cstring>

namespace stepwell::vulkan {
namespace {

class VulkanDevice final : public Device {
public:
  VulkanDevice(const Instance &instance, const Adapter &adapter)
      : gpu(instance, adapter), allocator(std::make_shared<Allocator>(usableMemoryBytes())) {}

  Status open() { return gpu.open(); }

  std::string_view kind() const override { return "vulkan"; }
  size_t threads() const override { return 1; }
  Allocator &hostAllocator() override { return *allocator; }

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

  Status allocate(size_t bytes, DeviceBuffer &buffer) override {
    MemoryPool::Allocation memory;
    STEPWELL_TRY(devicePool.allocate(bytes, memory));
    buffer.handle = memory.get();
    buffer.bytes = bytes;
    buffer.allocation = {memory.release(), {this}};
    return {};
  }

  std::optional<DeviceBuffer> borrow(const void *, size_t) override { return std::nullopt; }

  Status read(DeviceAddress source, void *target, size_t bytes) override {
    STEPWELL_TRY(gpu.checkUsable());
    if (bytes == 0)
      return {};
    if (const std::byte *host = allocationOf(source).host) {
      std::memcpy(target, host + source.offset, bytes);
      return {};
    }
    std::scoped_lock lock(readMutex);
    if (!readQueue)
      readQueue = createQueue();
    std::unique_ptr<CommandBuffer> commands = readQueue->createCommandBuffer();
    commands->download(source, target, bytes);
    return readQueue->wait(readQueue->submit(*commands, nullptr));
  }

  Status load(const ModuleVariant &, const SharedObject &hostCode,
              std::unique_ptr<Executable> &executable) override {
    auto pipelines = std::make_unique<Pipelines>(gpu);
    STEPWELL_TRY(pipelines->load(hostCode));
    executable = std::move(pipelines);
    return {};
  }

  std::unique_ptr<Queue> createQueue() override {
    return vulkan::createQueue(gpu, devicePool, stagingPool);
  }

private:
  void deallocate(void *allocation) noexcept override {
    MemoryPool::Piece::Free()(static_cast<MemoryPool::Piece *>(allocation));
  }

  Gpu gpu;
  std::shared_ptr<Allocator> allocator;
  MemoryPool devicePool{gpu, MemoryPool::Kind::Device};
  MemoryPool stagingPool{gpu, MemoryPool::Kind::Staging};
  std::mutex readMutex;
  std::unique_ptr<Queue> readQueue;
};

/// What the system's loader finds.
struct System {
  System() {
    PFN_vkGetInstanceProcAddr lookUp = nullptr;
    absence = openLoader(kLoaderLibrary, lookUp);
    if (!absence.failed())
      absence = instance.start(lookUp);
    for (size_t index = 0; index < instance.adapters.size(); ++index)
      devices.push_back({names.emplace_back("vulkan://" + std::to_string(index)).c_str(),
                         instance.adapters[index].description.c_str()});
  }

  /// Made on first use and never destroyed: at exit, the loader's drivers may already be gone.
  static const System &get() {
    static const System *const kSystem = new System;
    return *kSystem;
  }

  Status require(size_t index) const {
    if (absence.failed())
      return {SW_NOT_FOUND, std::string("there is no Vulkan device: ") + absence.message()};
    if (index >= devices.size())
      return {SW_NOT_FOUND, "there is no device 'vulkan://" + std::to_string(index) +
                                "': this machine has " + join({names.begin(), names.end()})};
    return {};
  }

  Instance instance;
  Status absence;
  std::deque<std::string> names;
  std::vector<sw_device_info> devices;
};

std::span<const sw_device_info> listDevices() noexcept {
  std::span<const sw_device_info> devices;
  (void)guard([&] {
    devices = System::get().devices;
    return Status();
  });
  return devices;
}

Status openSystemDevice(size_t index, const sw_device_options &, std::unique_ptr<Device> &device) {
  STEPWELL_TRY(System::get().require(index));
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
  if (Status status = system.require(index); status.failed())
    return status.message();
  const vulkan::Adapter &adapter = system.instance.adapters[index];
  description = {adapter.features, adapter.isSoftware()};
  return "";
}

} // namespace stepwell
