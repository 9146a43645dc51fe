#include "runtime/Gpu/Launcher.h"

#include "runtime/Text.h"

#include <algorithm>
#include <cstring>

namespace stepwell::gpu {

template <typename Body>
abi::Status Launcher::enter(const abi::LaunchEnv *env, Body body) noexcept {
  auto &self = static_cast<Launcher &>(*const_cast<abi::LaunchEnv *>(env));
  if (!self.error.failed())
    self.error = guard([&] { return body(self); });
  return self.error.failed() ? 1 : 0;
}

Launcher::Launcher(MemoryPool &pool) : LaunchEnv{}, pool(pool) {
  launch = [](const LaunchEnv *env, int64_t shader, int64_t workgroups,
              const abi::LaunchBuffer *buffers, const uint32_t *ownWords) {
    return enter(env, [&](Launcher &self) {
      return workgroups > 0 ? self.checkAndLaunch(shader, workgroups, buffers, ownWords) : Status();
    });
  };
  // A negative number of bytes becomes more than any device has, and is refused as that.
  scratch = [](const LaunchEnv *env, int64_t bytes) {
    abi::GpuMemory *memory = nullptr;
    enter(env, [&](Launcher &self) {
      Region region;
      STEPWELL_TRY(self.takeScratch(bytes, region));
      memory = &self.scratchNames.emplace_back(abi::GpuMemory{region});
      return Status();
    });
    return memory;
  };
  fail = [](const LaunchEnv *env, const char *message, const int64_t *values, int64_t count) {
    return enter(env, [&](Launcher &) {
      return Status(SW_PROGRAM_ERROR, fillIn(message, {values, static_cast<size_t>(count)}));
    });
  };
}

Status Launcher::run(const Kernels &executable, size_t kernel, abi::GpuMemory *const *bindings,
                     const uint64_t *scalars) {
  kernels = &executable;
  hasLaunched = false;
  scratchNames.clear();
  scratchUsed = kernelScratchBytes = 0;
  abi::Status status = executable.kernel(kernel)(this, bindings, scalars);
  STEPWELL_TRY(std::move(error));
  if (status != 0)
    return {SW_PROGRAM_ERROR, "a kernel failed with status " + std::to_string(status)};
  return {};
}

Status Launcher::checkAndLaunch(size_t index, int64_t workgroups, const abi::LaunchBuffer *buffers,
                                const uint32_t *ownWords) {
  if (index >= kernels->shaders().size())
    return {SW_INVALID_MODULE, "the module has no shader number " + std::to_string(index)};
  const abi::Shader &shader = kernels->shaders()[index];
  auto attempt = [&]() -> Status {
    if (workgroups > UINT32_MAX)
      return {SW_UNSUPPORTED, "its " + counted(workgroups, "workgroup") + " overflow 32 bits"};
    operands.clear();
    for (int64_t buffer = 0; buffer < shader.bufferCount; ++buffer)
      STEPWELL_TRY(addOperand(buffers[buffer]));
    return launchShader({*kernels,
                         index,
                         static_cast<uint32_t>(workgroups),
                         operands,
                         {ownWords, static_cast<size_t>(shader.ownWordCount)},
                         std::exchange(hasLaunched, true)});
  };
  Status status = attempt();
  return status.failed() ? status.about("cannot launch " + quoteName(shader.name)) : Status();
}

Status Launcher::addOperand(const abi::LaunchBuffer &buffer) {
  auto bytes = static_cast<size_t>(buffer.bytes);
  const Region &allocation = buffer.memory->allocation;
  size_t offset = bytes == 0 ? 0 : buffer.memory->offset;
  if (bytes > allocation.bytes || offset > allocation.bytes - bytes)
    return {SW_PROGRAM_ERROR, "it reaches for " + counted(bytes, "byte") + " at offset " +
                                  std::to_string(offset) + ", past the end of a buffer"};
  operands.push_back({allocation.slice(offset, bytes), buffer.isWritten != 0});
  return {};
}

/// The kernels of a batch take turns with the same memory, and the batch keeps them apart.
Status Launcher::takeScratch(size_t bytes, Region &region) {
  auto unused = std::span(scratchMemory).subspan(scratchUsed);
  size_t found = std::ranges::find_if(
                     unused, [&](const auto &memory) { return memory->region.bytes >= bytes; }) -
                 unused.begin();
  if (found == unused.size()) {
    MemoryPool::Allocation memory;
    STEPWELL_TRY(pool.allocate(bytes, memory));
    scratchMemory.push_back(std::move(memory));
  }
  std::swap(scratchMemory[scratchUsed], scratchMemory[scratchUsed + found]);
  region = scratchMemory[scratchUsed++]->region;
  kernelScratchBytes += bytes;
  return {};
}

Status Launcher::checkRecords() const {
  for (auto [shader, record] : records) {
    if (record[abi::kRecordHasFailed] == 0) [[likely]]
      continue;
    int64_t values[(abi::kPushedWords - abi::kRecordValues) / 2];
    std::memcpy(values, record + abi::kRecordValues, sizeof values);
    return {SW_PROGRAM_ERROR, fillIn(shader->messages[record[abi::kRecordMessage]], values)};
  }
  return {};
}

void Launcher::reset() noexcept {
  scratchMemory.clear();
  records.clear();
}

} // namespace stepwell::gpu
