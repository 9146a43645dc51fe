// The cuda or the hip driver, on the test double in vendor/.

#ifndef STEPWELL_TEST_RUNTIME_COMPUTESTANDIN_H
#define STEPWELL_TEST_RUNTIME_COMPUTESTANDIN_H

#include "runtime/Compute/Library.h"
#include "runtime/Driver.h"
#include "test/runtime/vendor/Machine.h"

namespace stepwell::test {

/// One at a time. It starts with a new machine, and outlives the devices that it opens.
class ComputeStandIn {
public:
  explicit ComputeStandIn(std::string_view driver);
  ~ComputeStandIn() { machine.inject = nullptr; }
  ComputeStandIn(const ComputeStandIn &) = delete;

  /// Starts the library anew, on the machine as it now is.
  Status start();
  /// Does that first, unless it has been done.
  Status open(std::unique_ptr<Device> &device, size_t index = 0);

  /// The rules that were broken, and then the objects that are left.
  std::vector<std::string> findFaults() const;

  vendor::Machine &machine = vendor::Machine::get();
  compute::Vendor description;
  std::optional<compute::Library> library;
};

} // namespace stepwell::test

#endif // STEPWELL_TEST_RUNTIME_COMPUTESTANDIN_H
