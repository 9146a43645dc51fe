// What this process's CPU can execute, and the few instructions that differ by architecture.

#ifndef STEPWELL_RUNTIME_HOSTCPU_H
#define STEPWELL_RUNTIME_HOSTCPU_H

#include "runtime/CpuFeatures.h"

#if defined(__x86_64__)
#include <xmmintrin.h>
#elif !defined(__aarch64__)
#error "Stepwell's runtime supports x86-64 and AArch64"
#endif

namespace stepwell {

#if defined(__x86_64__)
inline constexpr std::string_view kHostArchitecture = kArchX86;
/// For the body of a loop that waits on memory.
inline void relaxCpu() { _mm_pause(); }
#else
inline constexpr std::string_view kHostArchitecture = kArchArm;
// `yield` does nothing on most cores; `isb` stalls for about as long as x86's `pause`.
inline void relaxCpu() { asm volatile("isb"); }
#endif

/// False for a name that is not in `kCpuFeatures` for this architecture.
bool hostHasFeature(std::string_view name);

/// Gives this thread IEEE's default arithmetic (round to nearest, subnormals kept, no traps) until
/// it is destroyed. A host may have changed that, if only by linking code built with -ffast-math,
/// and a result must not depend on which thread ran a workgroup.
class DefaultFloatMode {
public:
  DefaultFloatMode() : saved(read()) {
    if ((saved & kControlBits) != kDefault)
      write(kDefault);
  }
  ~DefaultFloatMode() {
    if ((saved & kControlBits) != kDefault)
      write(saved);
  }
  DefaultFloatMode(const DefaultFloatMode &) = delete;
  DefaultFloatMode &operator=(const DefaultFloatMode &) = delete;

#if defined(__x86_64__)
  static uint64_t read() { return _mm_getcsr(); }
  static void write(uint64_t mode) { _mm_setcsr(mode); }
  static constexpr uint64_t kControlBits = 0xffc0;
  static constexpr uint64_t kDefault = 0x1f80;
#else
  static uint64_t read() {
    uint64_t mode;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
  static constexpr uint64_t kControlBits = ~uint64_t{0};
  static constexpr uint64_t kDefault = 0;
#endif

private:
  uint64_t saved;
};

} // namespace stepwell

#endif // STEPWELL_RUNTIME_HOSTCPU_H
