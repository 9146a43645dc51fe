// How much of the machine this process may use, as Linux tells it: CPUs, caches and memory.
//
// `root` is put before every path in /proc and /sys, so that tests can describe other machines.

#ifndef STEPWELL_RUNTIME_MACHINE_H
#define STEPWELL_RUNTIME_MACHINE_H

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace stepwell {

/// The CPUs in this thread's affinity mask, ascending. Never empty.
std::vector<int> allowedCpus();

/// The tightest CPU quota of this process's cgroup and its ancestors, rounded up to whole CPUs.
std::optional<int64_t> cgroupCpuLimit(const std::string &root = "");

/// The tightest memory limit, in bytes, of this process's cgroup and its ancestors.
std::optional<int64_t> cgroupMemoryLimit(const std::string &root = "");

/// The threads that can run at once without being throttled. At least 1.
size_t usableCpuCount();

/// The machine's memory and swap, or the cgroup's limit if that is less.
size_t usableMemoryBytes();

struct CacheSizes {
  int64_t l1Bytes;
  /// One thread's share.
  int64_t l2Bytes;
  int64_t l3Bytes;
};

/// The data caches of a pool of `threads` that runs on `cpus`. No size is zero.
CacheSizes cacheSizes(const std::vector<int> &cpus, size_t threads, const std::string &root = "");

/// The CPU's name for people. Empty if Linux gives none, as on most Arm machines.
std::string cpuModelName();

} // namespace stepwell

#endif // STEPWELL_RUNTIME_MACHINE_H
