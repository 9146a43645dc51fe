// Times the commands of a call one by one. The commands use this; the C API does not offer it.

#ifndef STEPWELL_RUNTIME_PROFILE_H
#define STEPWELL_RUNTIME_PROFILE_H

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

namespace stepwell {

struct TimedCommand {
  /// The name of its kernel, or "copy".
  std::string_view name;
  std::string_view location;
  uint64_t operations = 0;
  /// What it must read and write at least.
  uint64_t bytes = 0;
  std::chrono::steady_clock::time_point start;
  /// By the device's own clock, if it has one.
  uint64_t nanoseconds = 0;
};

using CommandObserver = std::function<void(const TimedCommand &)>;

/// While it is set, this thread's calls wait for each command, and tell it.
inline thread_local const CommandObserver *commandObserver = nullptr;

struct OperandBytes {
  uint64_t bytes;
  /// Whether the kernel slices it, or looks elements up in it.
  bool isPartial;
};

/// An estimate of what a kernel moves: a part counts as no more than its largest whole operand.
inline uint64_t estimateTraffic(std::span<const OperandBytes> operands) {
  uint64_t largestWhole = 0;
  uint64_t smallest = UINT64_MAX;
  for (auto [bytes, isPartial] : operands) {
    largestWhole = isPartial ? largestWhole : std::max(largestWhole, bytes);
    smallest = std::min(smallest, bytes);
  }
  uint64_t total = 0;
  for (const OperandBytes &operand : operands)
    total += std::min(operand.bytes, std::max(largestWhole, smallest));
  return total;
}

} // namespace stepwell

#endif // STEPWELL_RUNTIME_PROFILE_H
