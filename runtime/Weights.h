// The data that all contexts of a module share: its constants, its parameters, what its initializer
// computes, and the first values of its globals.

#ifndef STEPWELL_RUNTIME_WEIGHTS_H
#define STEPWELL_RUNTIME_WEIGHTS_H

#include "runtime/Driver.h"
#include "runtime/Parameters.h"
#include "runtime/Signature.h"

namespace stepwell {

class Weights {
public:
  /// With `isMapped`, the variant's blobs outlive this, and are not copied.
  Status load(Device &device, const ModuleVariant &variant, bool isMapped);

  /// Safe from any thread, until `prepare` has succeeded.
  Status addParameters(const std::string &scope, const std::string &path);

  using RunInitializer = std::function<Status(std::span<sw_output> results)>;
  /// Makes every segment, unless an earlier call has. Safe from any thread, and can be tried again
  /// after a failure. `initializer` is null if the module has none.
  Status prepare(Device &device, const Signature *initializer, const RunInitializer &run);

  size_t segmentCount() const { return segments.size(); }

  // These follow `prepare`.
  const DeviceBuffer &segment(size_t index) const { return segments[index].buffer; }
  Status createGlobals(Device &device, DeviceBuffer &buffer) const;
  const std::vector<HostTensor> &dynamicGlobals() const { return results; }

private:
  struct Segment {
    /// Empty if the device has its own copy.
    HostTensor host;
    DeviceBuffer buffer;
  };

  Status lock(std::unique_lock<std::mutex> &guard);
  Status makeSegments(Device &device, const Signature *initializer, const RunInitializer &run);
  Status makeSegment(Device &device, size_t constant, const HostTensor &source);
  Status initialize(const Signature &initializer, const RunInitializer &run);

  std::vector<LateConstant> constants;
  /// The module's own, and then one for each of `constants`.
  std::vector<Segment> segments;
  /// The initializer's. Only the first values of dynamic globals are kept.
  std::vector<HostTensor> results;
  /// A view of the module's file, or else of `globalsCopy`.
  std::string_view storedGlobals;
  std::string globalsCopy;
  size_t globalsBytes = 0;
  Parameters parameters;

  /// Preparing can take long, so fork() does not wait for it.
  std::mutex mutex;
  std::atomic<bool> isPrepared = false;
  /// Set in the child of a fork that came in the middle of that.
  bool isTorn = false;
  ForkHook forkHook{nullptr, [this] { isTorn = !std::unique_lock(mutex, std::try_to_lock); }};
};

} // namespace stepwell

#endif // STEPWELL_RUNTIME_WEIGHTS_H
