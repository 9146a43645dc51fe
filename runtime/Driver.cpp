// The table of drivers.

#include "runtime/Driver.h"

#include "runtime/CpuDriver.h"
#include "runtime/Text.h"

namespace stepwell {
namespace {

constexpr const Driver *kDrivers[] = {&kCpuDriver};

} // namespace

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
  std::vector<std::string> known;
  for (const Driver *driver : kDrivers) {
    std::span<const sw_device_info> devices = driver->devices();
    for (size_t index = 0; index < devices.size(); ++index) {
      if (devices[index].name == name)
        return driver->open(index, options, device);
      known.emplace_back(devices[index].name);
    }
  }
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
