#include "runtime/Compute/Adapter.h"

#include "runtime/GpuFeatures.h"
#include "runtime/Text.h"

#include <optional>

namespace stepwell::compute {
namespace {

/// What "sm_90" or "sm_90a" says.
struct Capability {
  size_t number = 0;
  /// Whether no later chip will do.
  bool isExact = false;
};

std::optional<Capability> parseCapability(std::string_view word) {
  if (!word.starts_with("sm_"))
    return std::nullopt;
  Capability capability{.isExact = word.ends_with('a')};
  word.remove_suffix(capability.isExact ? 1 : 0);
  auto [end, error] = std::from_chars(word.begin() + 3, word.end(), capability.number);
  return error == std::errc() && end == word.end() ? std::optional(capability) : std::nullopt;
}

bool runsCodeFor(std::string_view chip, std::string_view wanted) {
  std::optional<Capability> has = parseCapability(chip);
  std::optional<Capability> needs = parseCapability(wanted);
  if (!has || !needs)
    return chip == wanted;
  return needs->isExact ? has->number == needs->number : has->number >= needs->number;
}

} // namespace

std::string Adapter::findLacking(std::span<const std::string> features) const {
  std::vector<std::string> lacking;
  for (const std::string &word : features) {
    if (GpuFeatures needed; word.starts_with("shared=") && parseFeature(word, needed)) {
      if (static_cast<size_t>(needed.sharedBytes) > sharedBytes)
        lacking.push_back(word + " (it has " + std::to_string(sharedBytes) + ")");
    } else if (!runsCodeFor(chip, word)) {
      lacking.push_back(word);
    }
  }
  return lacking.empty() ? "" : join(lacking) + ", which " + name + " (" + chip + ") lacks";
}

std::string Adapter::describe() const {
  return name + ", " + std::to_string(memoryBytes >> 20) + " MiB: " + chip +
         "+shared=" + std::to_string(sharedBytes);
}

size_t rankFeatures(std::span<const std::string> features) {
  // Among variants for one chip, the one that asks for more, as on other devices.
  constexpr size_t kChipWeight = 256;
  size_t rank = features.size();
  for (const std::string &word : features)
    if (std::optional<Capability> capability = parseCapability(word))
      rank += kChipWeight * (2 * capability->number + (capability->isExact ? 1 : 0));
  return rank;
}

} // namespace stepwell::compute
