// Makes the machine's first Vulkan device pass for others: smaller ones, a discrete GPU, and ones
// that fail. Every call that is let through goes to the real driver.

#ifndef STEPWELL_TEST_RUNTIME_STANDIN_H
#define STEPWELL_TEST_RUNTIME_STANDIN_H

#include "runtime/Driver.h"
#include "runtime/Vulkan/Instance.h"

#include <functional>
#include <map>

namespace stepwell::test {

/// One at a time. It outlives the devices that it opens.
class StandIn {
public:
  StandIn();
  ~StandIn();
  StandIn(const StandIn &) = delete;

  /// Change it before `open`.
  vulkan::Adapter &adapter() { return instance.adapters.at(0); }
  /// The host then cannot see the device's memory.
  void becomeDiscrete() { adapter().properties.deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU; }
  Status open(std::unique_ptr<Device> &device);

  /// How often the function was let through.
  int count(const std::string &function);
  /// The kinds of object of which more were made than destroyed.
  std::vector<std::string> findLeaks();

  /// Asked before each function that can fail. An error is returned in place of calling it.
  std::function<VkResult(std::string_view function)> inject;
  vulkan::Instance instance;

private:
  template <auto Function, typename Result, typename... Arguments>
  void intercept(const char *name, Result (*real)(Arguments...));

  std::mutex mutex;
  std::map<std::string, int> calls;
};

} // namespace stepwell::test

#endif // STEPWELL_TEST_RUNTIME_STANDIN_H
