// The GPUs that one driver finds on this machine, or why it finds none.

#ifndef STEPWELL_RUNTIME_GPU_DEVICELIST_H
#define STEPWELL_RUNTIME_GPU_DEVICELIST_H

#include "runtime/Status.h"
#include "runtime/Text.h"

#include <deque>

namespace stepwell::gpu {

class DeviceList {
public:
  /// Such as "vulkan" and "Vulkan".
  DeviceList(std::string_view driver, std::string_view title) : driver(driver), title(title) {}

  void add(std::string description) {
    names.push_back(driver + "://" + std::to_string(infos.size()));
    descriptions.push_back(std::move(description));
    infos.push_back({names.back().c_str(), descriptions.back().c_str()});
  }
  std::span<const sw_device_info> devices() const { return infos; }

  Status require(size_t index) const {
    if (absence.failed())
      return {SW_NOT_FOUND, "there is no " + title + " device: " + absence.message()};
    if (index >= infos.size())
      return {SW_NOT_FOUND, "there is no device '" + driver + "://" + std::to_string(index) +
                                "': this machine has " + join({names.begin(), names.end()})};
    return {};
  }

  Status absence;

private:
  std::string driver;
  std::string title;
  std::deque<std::string> names;
  std::deque<std::string> descriptions;
  std::vector<sw_device_info> infos;
};

/// What `list` returns, or no devices if memory runs out.
template <typename List>
std::span<const sw_device_info> listOrNone(List list) noexcept {
  std::span<const sw_device_info> devices;
  (void)guard([&] {
    devices = list();
    return Status();
  });
  return devices;
}

} // namespace stepwell::gpu

#endif // STEPWELL_RUNTIME_GPU_DEVICELIST_H
