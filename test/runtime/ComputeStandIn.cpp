#include "test/runtime/ComputeStandIn.h"

#include "runtime/Compute/ComputeDriver.h"

namespace stepwell::test {

ComputeStandIn::ComputeStandIn(std::string_view driver)
    : description(driver == "cuda" ? compute::kCuda : compute::kHip) {
  static constexpr const char *kFiles[] = {STEPWELL_VENDOR_LIBRARY};
  description.files = kFiles;
  machine = {};
  vendor::Thread::get() = {};
}

Status ComputeStandIn::start() { return library.emplace(description).start(); }

Status ComputeStandIn::open(std::unique_ptr<Device> &device, size_t index) {
  if (!library)
    STEPWELL_TRY(start());
  return compute::openDevice(*library, index, device);
}

std::vector<std::string> ComputeStandIn::findFaults() const {
  std::vector<std::string> faults = machine.misuses;
  for (const std::string &leak : machine.findLeaks())
    faults.push_back("leaked: " + leak);
  return faults;
}

} // namespace stepwell::test
