// What a GPU offers, or what a variant needs of one. The compiler and the drivers share the names.

#ifndef STEPWELL_RUNTIME_GPUFEATURES_H
#define STEPWELL_RUNTIME_GPUFEATURES_H

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace stepwell {

/// Each is a flag or a limit, and more is better. The defaults are what Vulkan 1.1 guarantees.
struct GpuFeatures {
  int64_t int64 = 0;
  int64_t float64 = 0;
  /// Loads and stores of 8 and 16 bits in storage buffers.
  int64_t storage8 = 0;
  int64_t storage16 = 0;
  /// The dot product of four packed bytes, signed or not.
  int64_t dot = 0;
  /// Whether f32 arithmetic can be made to keep signed zeros, infinities and NaN.
  int64_t floatControls = 0;
  /// The fewest lanes that a subgroup may have, if they can shuffle values. Otherwise 1.
  int64_t subgroup = 1;
  /// In one workgroup, all along x.
  int64_t threads = 128;
  int64_t sharedBytes = 16384;
  /// The storage buffers of one shader.
  int64_t buffers = 4;
  /// `vulkanMemoryModel`, which cooperative matrices need.
  int64_t memoryModel = 0;
  /// See `kCooperativeShapes`.
  int64_t f16In16x16x16 = 0;
  int64_t i8In16x16x16 = 0;
  int64_t i8In16x16x32 = 0;
  int64_t f16In8x8x8 = 0;
  int64_t i8In8x8x8 = 0;
};

struct GpuFeature {
  std::string_view name;
  int64_t GpuFeatures::*field;
};

/// Stored modules use these names.
inline constexpr GpuFeature kGpuFeatures[] = {
    {"int64", &GpuFeatures::int64},
    {"float64", &GpuFeatures::float64},
    {"storage8", &GpuFeatures::storage8},
    {"storage16", &GpuFeatures::storage16},
    {"dot", &GpuFeatures::dot},
    {"float-controls", &GpuFeatures::floatControls},
    {"subgroup", &GpuFeatures::subgroup},
    {"threads", &GpuFeatures::threads},
    {"shared", &GpuFeatures::sharedBytes},
    {"buffers", &GpuFeatures::buffers},
    {"memory-model", &GpuFeatures::memoryModel},
    {"f16-16x16x16", &GpuFeatures::f16In16x16x16},
    {"i8-16x16x16", &GpuFeatures::i8In16x16x16},
    {"i8-16x16x32", &GpuFeatures::i8In16x16x32},
    {"f16-8x8x8", &GpuFeatures::f16In8x8x8},
    {"i8-8x8x8", &GpuFeatures::i8In8x8x8},
};

/// A product of cooperative matrices, with sums in f32 or i32, by a subgroup of exactly `lanes`.
struct CooperativeShape {
  int64_t GpuFeatures::*field;
  bool ofIntegers;
  /// Both m and n.
  int64_t side;
  int64_t k;
  int64_t lanes;
};

inline constexpr CooperativeShape kCooperativeShapes[] = {
    {&GpuFeatures::f16In16x16x16, false, 16, 16, 32},
    {&GpuFeatures::i8In16x16x16, true, 16, 16, 32},
    {&GpuFeatures::i8In16x16x32, true, 16, 32, 32},
    {&GpuFeatures::f16In8x8x8, false, 8, 8, 8},
    {&GpuFeatures::i8In8x8x8, true, 8, 8, 8},
};

/// Whether any is of integers, or of floats.
inline bool hasCooperativeMatrices(const GpuFeatures &features, bool ofIntegers) {
  return std::ranges::any_of(kCooperativeShapes, [&](const CooperativeShape &shape) {
    return shape.ofIntegers == ofIntegers && features.*shape.field;
  });
}

/// Such as "int64" and "threads=256". Leaves out what every device has.
inline std::vector<std::string> spellFeatures(const GpuFeatures &features) {
  std::vector<std::string> words;
  for (auto [name, field] : kGpuFeatures)
    if (int64_t value = features.*field; value > GpuFeatures().*field)
      words.push_back(std::string(name) + (value == 1 ? "" : "=" + std::to_string(value)));
  return words;
}

/// Sets what one such word says. False if it is none.
inline bool parseFeature(std::string_view word, GpuFeatures &features) {
  size_t end = word.find('=');
  int64_t value = 1;
  if (end != std::string_view::npos) {
    auto [stop, error] = std::from_chars(word.begin() + end + 1, word.end(), value);
    if (error != std::errc() || stop != word.end() || value < 0)
      return false;
  }
  for (auto [name, field] : kGpuFeatures) {
    if (name == word.substr(0, end)) {
      features.*field = value;
      return true;
    }
  }
  return false;
}

/// A Vulkan device of this machine, as the compiler sees it.
struct GpuDescription {
  GpuFeatures features;
  /// Whether a CPU plays the GPU, so that its shared memory is no faster than any other.
  bool isSoftware = false;
};

/// Device `index`, as in `vulkan://N`. Returns why there is none, or else an empty string.
std::string describeVulkanDevice(size_t index, GpuDescription &description);

/// Sets `chip`, such as "sm_86" or "gfx942", for device `index` of the driver "cuda" or "hip".
/// Returns why there is none, or else an empty string.
std::string findComputeChip(std::string_view driver, size_t index, std::string &chip);

} // namespace stepwell

#endif // STEPWELL_RUNTIME_GPUFEATURES_H
