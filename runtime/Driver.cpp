// The table of drivers.

#include "runtime/Driver.h"

#include "runtime/Compute/ComputeDriver.h"
#include "runtime/CpuDriver.h"
#include "runtime/NpuDriver.h"
#include "runtime/Text.h"
#include "runtime/Vulkan/VulkanDriver.h"

#include <charconv>

namespace stepwell {
namespace {

constexpr const Driver *kDrivers[] = {&kCpuDriver, &kVulkanDriver, &kCudaDriver, &kHipDriver,
                                      &kNpuDriver};

} // namespace

std::optional<size_t> parseDeviceName(std::string_view name, std::string_view driver) {
  if (name == driver)
    return 0;
  if (!name.starts_with(driver) || !name.substr(driver.size()).starts_with("://"))
    return std::nullopt;
  size_t index = 0;
  auto [end, error] = std::from_chars(name.begin() + driver.size() + 3, name.end(), index);
  return error == std::errc() && end == name.end() ? std::optional(index) : std::nullopt;
}

const sw_device_info *deviceAt(size_t index) {
  for (const Driver *driver : kDrivers) {
    std::span<const sw_device_info> devices = driver->devices();
    if (index < devices.size())
      return &devices[index];
    index -= devices.size();
  }
  return nullptr;
}

Status openDevice(std::string_view name, const sw_device_options &options,
                  std::unique_ptr<Device> &device) {
  for (const Driver *driver : kDrivers)
    if (std::optional<size_t> index = parseDeviceName(name, driver->name))
      return driver->open(*index, options, device);
  std::vector<std::string> known;
  while (const sw_device_info *info = deviceAt(known.size()))
    known.emplace_back(info->name);
  return {SW_NOT_FOUND,
          "unknown device '" + std::string(name) + "'; this machine has: " + join(known)};
}

Status copyToDevice(Device &device, std::string_view bytes, DeviceBuffer &buffer) {
  STEPWELL_TRY(device.allocate(bytes.size(), buffer));
  if (bytes.empty())
    return {};
  std::unique_ptr<Queue> queue = device.createQueue();
  std::unique_ptr<CommandBuffer> commands = queue->createCommandBuffer();
  commands->upload(bytes.data(), buffer.at(0), bytes.size());
  return queue->wait(queue->submit(*commands, nullptr));
}

} // namespace stepwell
