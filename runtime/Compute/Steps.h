// Copies and launches as plain data, so that one list can be compared with another.

#ifndef STEPWELL_RUNTIME_COMPUTE_STEPS_H
#define STEPWELL_RUNTIME_COMPUTE_STEPS_H

#include "runtime/Compute/Functions.h"

namespace stepwell::compute {

/// They run one after another.
class Steps {
public:
  bool operator==(const Steps &) const = default;

  bool isEmpty() const { return steps.empty(); }
  size_t size() const { return steps.size(); }
  void clear();

  /// One of the two, at most, is in staging memory.
  void addCopy(const gpu::Region &source, const gpu::Region &target);
  /// `values` are the function's parameters, with nothing between them.
  void addLaunch(const Function &function, uint32_t workgroups, std::span<const std::byte> values);

  /// Inside `Context::use`. Does not wait.
  Status issue(Context &context, void *stream) const;

private:
  struct Step {
    bool operator==(const Step &) const = default;

    /// Null for a copy.
    const Function *function = nullptr;
    uint32_t workgroups = 0;
    size_t firstByte = 0;

    bool isFromHost = false;
    bool isToHost = false;
    const void *source = nullptr;
    void *target = nullptr;
    size_t bytes = 0;
  };

  Status launch(Context &context, void *stream, const Step &step) const;

  std::vector<Step> steps;
  std::vector<std::byte> parameters;
};

} // namespace stepwell::compute

#endif // STEPWELL_RUNTIME_COMPUTE_STEPS_H
