// A CUDA or HIP device before it is opened, and which variants suit it.

#ifndef STEPWELL_RUNTIME_COMPUTE_ADAPTER_H
#define STEPWELL_RUNTIME_COMPUTE_ADAPTER_H

#include <cstdint>
#include <span>
#include <string>

namespace stepwell::compute {

struct Adapter {
  /// As `Device::findLacking`.
  std::string findLacking(std::span<const std::string> features) const;
  /// One line for people.
  std::string describe() const;

  /// What the vendor's functions call it.
  int handle = 0;
  std::string name;
  /// Such as "sm_86" or "gfx942".
  std::string chip;
  /// The most that one workgroup can have.
  size_t sharedBytes = 0;
  size_t memoryBytes = 0;
};

/// As `Device::rank`: code for a later chip first, and that for one chip alone before its peer.
size_t rankFeatures(std::span<const std::string> features);

} // namespace stepwell::compute

#endif // STEPWELL_RUNTIME_COMPUTE_ADAPTER_H
