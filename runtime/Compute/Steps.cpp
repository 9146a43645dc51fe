#include "runtime/Compute/Steps.h"

#include "runtime/Text.h"

namespace stepwell::compute {

void Steps::clear() {
  steps.clear();
  parameters.clear();
}

void Steps::addCopy(const gpu::Region &source, const gpu::Region &target) {
  steps.push_back({.isFromHost = source.host != nullptr,
                   .isToHost = target.host != nullptr,
                   .source = addressOf(source),
                   .target = addressOf(target),
                   .bytes = source.bytes});
}

void Steps::addLaunch(const Function &function, uint32_t workgroups,
                      std::span<const std::byte> values) {
  size_t firstByte = roundUp(parameters.size(), alignof(void *));
  parameters.resize(firstByte);
  parameters.insert(parameters.end(), values.begin(), values.end());
  steps.push_back({&function, workgroups, firstByte});
}

Status Steps::issue(Context &context, void *stream) const {
  const Api &api = context.api;
  for (const Step &step : steps) {
    if (step.function) {
      STEPWELL_TRY(launch(context, stream, step));
      continue;
    }
    auto *copy = step.isFromHost ? api.copyToDevice
                 : step.isToHost ? api.copyToHost
                                 : api.copyOnDevice;
    STEPWELL_TRY(context.check(copy(step.target, step.source, step.bytes, stream), "copy memory"));
  }
  return {};
}

/// Parameters go one by one, not as a packed buffer, since only the driver knows their offsets: to
/// align a tensor map in sm_90's constant bank, ptxas 13 puts the first parameter at offset 112.
Status Steps::launch(Context &context, void *stream, const Step &step) const {
  const Function &function = *step.function;
  const abi::Shader &shader = *function.shader;
  void *places[abi::kMostParameterBytes / sizeof(uint32_t) + 1];
  void **place = places;
  auto *next = const_cast<std::byte *>(&parameters[step.firstByte]);
  auto point = [&](size_t count, size_t bytes) {
    for (; count > 0; --count, next += bytes)
      *place++ = next;
  };
  point(shader.tensorMapCount, sizeof(EncodedTensorMap));
  point(function.pointerCount(), sizeof(void *));
  point(function.wordCount(), sizeof(uint32_t));
  *place = nullptr;

  int result = context.api.launch(function.handle, step.workgroups, 1, 1, shader.threads, 1, 1,
                                  shader.dynamicSharedBytes, stream, places, nullptr);
  if (result == kSuccess) [[likely]]
    return {};
  // A fault of earlier work may be what is reported here.
  return context.check(result, isSticky(result) ? "go on" : "launch " + quoteName(shader.name));
}

} // namespace stepwell::compute
