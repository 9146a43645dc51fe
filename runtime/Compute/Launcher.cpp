#include "runtime/Compute/Launcher.h"

#include <algorithm>
#include <cstring>

namespace stepwell::compute {

static constexpr uint64_t kMostWorkgroups = INT32_MAX;

template <typename Value>
void Launcher::add(const Value &value) {
  auto bytes = std::as_bytes(std::span(&value, 1));
  parameters.insert(parameters.end(), bytes.begin(), bytes.end());
}

Status Launcher::launchShader(const gpu::Launch &launch) {
  const Function &function = static_cast<const Functions &>(launch.kernels)[launch.shader];
  const abi::Shader &shader = *function.shader;
  parameters.clear();
  for (const abi::TensorMap &map : std::span(shader.tensorMaps, shader.tensorMapCount)) {
    EncodedTensorMap encoded{};
    STEPWELL_TRY(tensorMaps.find(map, launch, encoded));
    add(encoded);
  }
  for (const gpu::Access &buffer : launch.buffers)
    add(addressOf(buffer.region));
  if (shader.hasRecord) {
    void *address = nullptr;
    const uint32_t *words = nullptr;
    STEPWELL_TRY(commands.takeRecord(address, words));
    watchRecord(shader, words);
    add(address);
  }
  size_t firstWorkgroupAt = parameters.size();
  add(uint32_t{0});
  for (uint32_t word : launch.ownWords)
    add(word);

  uint64_t limit = std::min(kMostWorkgroups, context.library.vendor.mostThreads / shader.threads);
  for (uint32_t first = 0; first < launch.workgroups;) {
    uint32_t count = std::min<uint64_t>(limit, launch.workgroups - first);
    std::memcpy(&parameters[firstWorkgroupAt], &first, sizeof first);
    commands.launch(function, count, parameters);
    first += count;
  }
  return {};
}

} // namespace stepwell::compute
