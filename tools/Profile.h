// Where the time of a call goes.

#ifndef STEPWELL_TOOLS_PROFILE_H
#define STEPWELL_TOOLS_PROFILE_H

#include "tools/Runtime.h"

#include <map>

namespace stepwell::tools {

/// One dispatch or copy.
struct Span {
  std::string kernel;
  std::string location;
  uint64_t operations;
  uint64_t bytes;
  /// From the start of the call.
  double startMilliseconds;
  /// By the device's clock or the simulator's estimate, where there is one.
  double milliseconds;
};

/// Makes one call, in which each command waits for the one before.
std::vector<Span> profileCall(const Callable &function, const std::vector<Value> &inputs);

/// All that one kernel does in a call.
struct KernelProfile {
  /// Of its first dispatch.
  std::string location;
  size_t dispatches = 0;
  uint64_t operations = 0;
  uint64_t bytes = 0;
  double milliseconds = 0;
};
using Profile = std::map<std::string, KernelProfile>;

Profile sumByKernel(const std::vector<Span> &spans);

/// Sorts them too.
double medianOf(std::vector<double> &numbers);

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_PROFILE_H
