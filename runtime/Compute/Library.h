// A vendor's library, and the devices that it finds.

#ifndef STEPWELL_RUNTIME_COMPUTE_LIBRARY_H
#define STEPWELL_RUNTIME_COMPUTE_LIBRARY_H

#include "runtime/Compute/Adapter.h"
#include "runtime/Compute/Api.h"
#include "runtime/Fork.h"
#include "runtime/Status.h"

#include <vector>

namespace stepwell::compute {

/// What sets the vendors apart, beyond the functions of `Api`.
struct Vendor {
  /// The driver's name, and the kind of its devices.
  std::string_view driver;
  /// In messages.
  const char *title;
  /// Picks the column of `STEPWELL_COMPUTE_FUNCTIONS`.
  bool isCuda;
  /// The names of its library, to be tried in turn.
  std::span<const char *const> files;
  /// The first release that has every function.
  const char *oldestRelease;
  /// In the grid of one launch.
  uint64_t mostThreads;
};

inline constexpr const char *kCudaFiles[] = {"libcuda.so.1"};
inline constexpr const char *kHipFiles[] = {"libamdhip64.so", "libamdhip64.so.7",
                                            "libamdhip64.so.6"};
inline constexpr Vendor kCuda{.driver = "cuda",
                              .title = "CUDA",
                              .isCuda = true,
                              .files = kCudaFiles,
                              .oldestRelease = "CUDA 11.4",
                              .mostThreads = UINT64_MAX};
inline constexpr Vendor kHip{.driver = "hip",
                             .title = "HIP",
                             .isCuda = false,
                             .files = kHipFiles,
                             .oldestRelease = "ROCm 6.0",
                             .mostThreads = UINT32_MAX};

/// Safe from any thread once it has started. It outlives the devices that are opened from it.
class Library {
public:
  explicit Library(const Vendor &vendor) : vendor(vendor) {}

  /// Opens the library for good. Fails unless it finds a device.
  Status start();

  /// The library's threads do not exist in the child of a fork(), so no call into it may be made.
  bool hasForked() const { return isInChild; }
  /// "cannot `action`: " and the reason, unless `result` is success.
  Status toStatus(int result, std::string_view action) const;
  /// The same, for an error that has left a device unusable.
  Status toLoss(int result, std::string_view action) const;

  const Vendor vendor;
  Api api;
  /// In the vendor's order.
  std::vector<Adapter> adapters;

private:
  Status open();
  Status examineCudaDevice(int index, Adapter &adapter);
  Status examineHipDevice(int index, Adapter &adapter);
  std::string nameOf(int result) const;

  /// The newest CUDA that the driver knows: 12040 for 12.4.
  int driverVersion = 0;
  bool isInChild = false;
  ForkHook forkHook{nullptr, [this] { isInChild = true; }};
};

bool isSticky(int result);

} // namespace stepwell::compute

#endif // STEPWELL_RUNTIME_COMPUTE_LIBRARY_H
