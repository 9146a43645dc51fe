#include "runtime/Compute/Functions.h"

#include "runtime/Text.h"

#include <algorithm>
#include <bit>

namespace stepwell::compute {
namespace {

constexpr int64_t kMostThreads = 1024;
constexpr int64_t kMostTileRows = 256;
constexpr size_t kLogBytes = 4096;

bool isValid(const abi::TensorMap &map, const abi::Shader &shader) {
  auto isBelow = [](int64_t index, int64_t count) { return index >= 0 && index < count; };
  return isBelow(map.buffer, shader.bufferCount) && isBelow(map.tileRows - 1, kMostTileRows) &&
         std::has_single_bit(static_cast<uint64_t>(map.elementBytes)) &&
         isBelow(map.elementBytes - 1, 8) && std::ranges::all_of(map.sizeWords, [&](int64_t word) {
           return isBelow(word, shader.ownWordCount);
         });
}

} // namespace

Status Functions::load(const SharedObject &hostCode) {
  STEPWELL_TRY(findTables(hostCode));
  return context.use([&] {
    for (const abi::Shader &shader : shaders()) {
      auto about = [&](const Status &status) {
        return status.failed() ? status.about("the shader " + quoteName(shader.name)) : Status();
      };
      Function &function = functions.emplace_back(Function{&shader});
      STEPWELL_TRY(about(check(function)));
      Owned &module = modules[shader.code];
      if (!module)
        STEPWELL_TRY(loadCode(shader.code, module));
      STEPWELL_TRY(about(find(function, module.get())));
    }
    return Status();
  });
}

Status Functions::check(const Function &function) const {
  const abi::Shader &shader = *function.shader;
  std::span maps(shader.tensorMaps, shader.tensorMapCount);
  if (shader.threads < 1 || shader.threads > kMostThreads ||
      function.parameterBytes() > abi::kMostParameterBytes ||
      !std::ranges::all_of(maps, [&](const auto &map) { return isValid(map, shader); }))
    return {SW_INVALID_MODULE, "no device can launch it"};
  if (size_t limit = context.adapter.sharedBytes;
      static_cast<size_t>(shader.dynamicSharedBytes) > limit)
    return {SW_UNSUPPORTED, "it needs " + counted(shader.dynamicSharedBytes, "byte") +
                                " of shared memory, but this device has " + std::to_string(limit)};
  if (!maps.empty() && !context.api.encodeTensorMap)
    return {SW_UNSUPPORTED, "it has tensor maps, which need an NVIDIA driver for CUDA 12 or later"};
  return {};
}

Status Functions::loadCode(const void *code, Owned &module) {
  const Api &api = context.api;
  if (!api.compileModule)
    return context.create(module, api.unloadModule, "load the code object", api.loadModule, code);

  char log[kLogBytes + 1] = {};
  int options[] = {kErrorLog, kErrorLogBytes};
  void *values[] = {log, reinterpret_cast<void *>(kLogBytes)};
  Status status = context.create(module, api.unloadModule, "compile the PTX", api.compileModule,
                                 code, 2U, options, values);
  std::string_view text = log;
  text = text.substr(0, text.find_last_not_of('\n') + 1);
  if (!status.failed() || text.empty())
    return status;
  return {status.code(), std::string(status.message()) + "\n" + std::string(text)};
}

Status Functions::find(Function &function, void *module) {
  const Api &api = context.api;
  const abi::Shader &shader = *function.shader;
  STEPWELL_TRY(context.check(api.findFunction(&function.handle, module, shader.name), "find it"));
  // CUDA gives 48 KiB unasked, but counts what the code declares against that.
  if (!api.setFunctionAttribute || shader.dynamicSharedBytes == 0)
    return {};
  return context.check(api.setFunctionAttribute(function.handle, kMostDynamicSharedBytes,
                                                static_cast<int>(shader.dynamicSharedBytes)),
                       "reserve its shared memory");
}

} // namespace stepwell::compute
