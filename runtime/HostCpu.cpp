// Asks the CPU and the kernel for the features in `kCpuFeatures`.
//
// Not through the cpuinfo library: Debian's dates from 2022, it would be one more thing to install
// wherever the runtime is copied, and the table already says where each bit is.

#include "runtime/HostCpu.h"

#include <mutex>

#if defined(__x86_64__)
#include <cpuid.h>
#else
#include <sys/auxv.h>
#endif

namespace stepwell {
namespace {

struct FeatureWords {
  uint64_t words[static_cast<size_t>(FeatureWord::Hwcap2) + 1] = {};
  uint64_t savedState = 0;

  uint64_t &operator[](FeatureWord word) { return words[static_cast<size_t>(word)]; }
};

#if defined(__x86_64__)
struct Registers {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
};

/// All zero for a leaf that the CPU does not have.
Registers cpuid(unsigned leaf, unsigned subleaf = 0) {
  Registers r;
  __get_cpuid_count(leaf, subleaf, &r.eax, &r.ebx, &r.ecx, &r.edx);
  return r;
}

FeatureWords probe() {
  FeatureWords found;
  Registers leaf7 = cpuid(7);
  found[FeatureWord::Leaf1Ecx] = cpuid(1).ecx;
  found[FeatureWord::Leaf7Ebx] = leaf7.ebx;
  found[FeatureWord::Leaf7Ecx] = leaf7.ecx;
  found[FeatureWord::Leaf7Sub1Eax] = leaf7.eax >= 1 ? cpuid(7, 1).eax : 0;
  found[FeatureWord::ExtendedLeaf1Ecx] = cpuid(0x80000001).ecx;
  if (found[FeatureWord::Leaf1Ecx] & bit_OSXSAVE) {
    Registers xcr0;
    asm volatile("xgetbv" : "=a"(xcr0.eax), "=d"(xcr0.edx) : "c"(0));
    found.savedState = xcr0.eax;
  }
  return found;
}
#else
FeatureWords probe() {
  FeatureWords found;
  found[FeatureWord::Hwcap] = getauxval(AT_HWCAP);
  found[FeatureWord::Hwcap2] = getauxval(AT_HWCAP2);
  return found;
}
#endif

} // namespace

bool hostHasFeature(std::string_view name) {
  // Unlike a static's own guard, `call_once` recovers if another thread forks in the middle.
  static constinit std::once_flag probed;
  static constinit FeatureWords host;
  std::call_once(probed, [] { host = probe(); });

  const CpuFeature *feature = findCpuFeature(kHostArchitecture, name);
  return feature && (host[feature->word] & feature->mask) == feature->mask &&
         (host.savedState & feature->savedState) == feature->savedState;
}

} // namespace stepwell
