// The CPU features that a module may need. The compiler enables no others, because these are the
// ones that the runtime can verify before it loads a variant.

#ifndef STEPWELL_RUNTIME_CPUFEATURES_H
#define STEPWELL_RUNTIME_CPUFEATURES_H

#include <cstdint>
#include <string_view>

namespace stepwell {

inline constexpr std::string_view kArchX86 = "x86_64";
inline constexpr std::string_view kArchArm = "aarch64";

/// The word in which a CPU reports a feature: a register from `cpuid`, or one of Linux's hwcaps.
enum class FeatureWord {
  Leaf1Ecx,
  Leaf7Ebx,
  Leaf7Ecx,
  Leaf7Sub1Eax,
  ExtendedLeaf1Ecx,
  Hwcap,
  Hwcap2,
};

/// Bits of XCR0: the registers that the operating system must save for a feature to be usable.
inline constexpr uint64_t kYmmState = 0x06;
inline constexpr uint64_t kZmmState = 0xe6;

struct CpuFeature {
  std::string_view architecture;
  /// LLVM's spelling, without the "+".
  std::string_view name;
  FeatureWord word;
  /// The feature is present if all of these bits are set.
  uint64_t mask;
  uint64_t savedState = 0;
};

inline constexpr CpuFeature kCpuFeatures[] = {
    {kArchX86, "sse3", FeatureWord::Leaf1Ecx, 1U << 0},
    {kArchX86, "ssse3", FeatureWord::Leaf1Ecx, 1U << 9},
    {kArchX86, "sse4.1", FeatureWord::Leaf1Ecx, 1U << 19},
    {kArchX86, "sse4.2", FeatureWord::Leaf1Ecx, 1U << 20},
    {kArchX86, "popcnt", FeatureWord::Leaf1Ecx, 1U << 23},
    {kArchX86, "avx", FeatureWord::Leaf1Ecx, 1U << 28, kYmmState},
    {kArchX86, "avx2", FeatureWord::Leaf7Ebx, 1U << 5, kYmmState},
    {kArchX86, "fma", FeatureWord::Leaf1Ecx, 1U << 12, kYmmState},
    {kArchX86, "f16c", FeatureWord::Leaf1Ecx, 1U << 29, kYmmState},
    {kArchX86, "bmi", FeatureWord::Leaf7Ebx, 1U << 3},
    {kArchX86, "bmi2", FeatureWord::Leaf7Ebx, 1U << 8},
    {kArchX86, "lzcnt", FeatureWord::ExtendedLeaf1Ecx, 1U << 5},
    {kArchX86, "movbe", FeatureWord::Leaf1Ecx, 1U << 22},
    {kArchX86, "avx512f", FeatureWord::Leaf7Ebx, 1U << 16, kZmmState},
    {kArchX86, "avx512bw", FeatureWord::Leaf7Ebx, 1U << 30, kZmmState},
    {kArchX86, "avx512cd", FeatureWord::Leaf7Ebx, 1U << 28, kZmmState},
    {kArchX86, "avx512dq", FeatureWord::Leaf7Ebx, 1U << 17, kZmmState},
    {kArchX86, "avx512vl", FeatureWord::Leaf7Ebx, 1U << 31, kZmmState},
    {kArchX86, "avx512vnni", FeatureWord::Leaf7Ecx, 1U << 11, kZmmState},
    {kArchX86, "avx512bf16", FeatureWord::Leaf7Sub1Eax, 1U << 5, kZmmState},
    {kArchX86, "avxvnni", FeatureWord::Leaf7Sub1Eax, 1U << 4, kYmmState},

    {kArchArm, "dotprod", FeatureWord::Hwcap, 1U << 20},
    {kArchArm, "i8mm", FeatureWord::Hwcap2, 1U << 13},
    // Linux reports the scalar and the vector halves apart.
    {kArchArm, "fullfp16", FeatureWord::Hwcap, (1U << 9) | (1U << 10)},
    {kArchArm, "bf16", FeatureWord::Hwcap2, 1U << 14},
};

/// Null if the table has no such row.
constexpr const CpuFeature *findCpuFeature(std::string_view architecture, std::string_view name) {
  for (const CpuFeature &feature : kCpuFeatures)
    if (feature.architecture == architecture && feature.name == name)
      return &feature;
  return nullptr;
}

} // namespace stepwell

#endif // STEPWELL_RUNTIME_CPUFEATURES_H
