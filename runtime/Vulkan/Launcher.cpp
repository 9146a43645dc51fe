#include "runtime/Vulkan/Launcher.h"

#include "runtime/Text.h"

#include <algorithm>
#include <cstring>

namespace stepwell::vulkan {

/// The most that a shader loads at once.
static constexpr size_t kVectorBytes = 16;

template <typename Body>
abi::Status Launcher::enter(const abi::LaunchEnv *env, Body body) noexcept {
  auto &self = static_cast<Launcher &>(*const_cast<abi::LaunchEnv *>(env));
  if (!self.error.failed())
    self.error = guard([&] { return body(self); });
  return self.error.failed() ? 1 : 0;
}

Launcher::Launcher(const Adapter &adapter, MemoryPool &pool, Batch &batch)
    : LaunchEnv{}, adapter(adapter), pool(pool), batch(batch) {
  launch = [](const LaunchEnv *env, int64_t shader, int64_t workgroups,
              const abi::LaunchBuffer *buffers, const uint32_t *ownWords) {
    return enter(env, [&](Launcher &self) {
      return workgroups > 0 ? self.launchShader(shader, workgroups, buffers, ownWords) : Status();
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

Status Launcher::run(const Pipelines &executable, size_t kernel, abi::GpuMemory *const *bindings,
                     const uint64_t *scalars) {
  pipelines = &executable;
  hasLaunched = false;
  scratchNames.clear();
  scratchUsed = kernelScratchBytes = 0;
  abi::Status status = executable.kernel(kernel)(this, bindings, scalars);
  STEPWELL_TRY(std::move(error));
  if (status != 0)
    return {SW_PROGRAM_ERROR, "a kernel failed with status " + std::to_string(status)};
  return {};
}

Status Launcher::launchShader(size_t index, int64_t workgroups, const abi::LaunchBuffer *buffers,
                              const uint32_t *ownWords) {
  const Pipeline *pipeline = nullptr;
  STEPWELL_TRY(pipelines->get(index, pipeline));
  const abi::Shader &shader = *pipeline->shader;
  if (std::exchange(hasLaunched, true))
    batch.barrier();

  auto prepare = [&]() -> Status {
    if (workgroups > UINT32_MAX)
      return {SW_UNSUPPORTED, "its " + counted(workgroups, "workgroup") + " overflow 32 bits"};
    operands.clear();
    for (int64_t buffer = 0; buffer < shader.bufferCount; ++buffer)
      STEPWELL_TRY(addOperand(buffers[buffer]));
    descriptors.clear();
    words.assign(1, 0);
    for (int64_t slot = 0; slot < shader.slotCount; ++slot)
      STEPWELL_TRY(bind(std::span(operands).subspan(
          slot, slot + 1 < shader.slotCount ? 1 : std::dynamic_extent)));
    words.insert(words.end(), ownWords, ownWords + shader.ownWordCount);
    words.resize(std::max<size_t>(words.size(), abi::kPushedWords));
    return shader.hasRecord ? addRecord(shader) : Status();
  };
  if (Status status = prepare(); status.failed())
    return status.about("cannot launch " + quoteName(shader.name));
  STEPWELL_TRY(batch.dispatch(*pipeline, descriptors, std::span(words).first<abi::kPushedWords>(),
                              workgroups));

  for (const Operand &operand : operands)
    if (operand.isWritten && operand.region.bytes > 0 && !operand.bound.overlaps(operand.region))
      batch.copy(operand.bound, operand.region);
  return {};
}

Status Launcher::addOperand(const abi::LaunchBuffer &buffer) {
  auto bytes = static_cast<size_t>(buffer.bytes);
  const Region &allocation = buffer.memory->allocation;
  size_t offset = bytes == 0 ? 0 : buffer.memory->offset;
  if (bytes > allocation.bytes || offset > allocation.bytes - bytes)
    return {SW_PROGRAM_ERROR, "it reaches for " + counted(bytes, "byte") + " at offset " +
                                  std::to_string(offset) + ", past the end of a buffer"};
  Region region = allocation.slice(offset, bytes);
  operands.push_back({{region, buffer.isWritten != 0}, region});
  return {};
}

/// The least that a descriptor can be that holds all of `group`. Nothing if they lie in different
/// buffers. Allocations are padded, so it never leaves its buffer.
std::optional<Region> Launcher::cover(std::span<const Operand> group) const {
  std::optional<Region> whole;
  for (const Operand &operand : group) {
    const Region &next = operand.bound;
    if (next.bytes == 0)
      continue;
    if (whole && whole->buffer != next.buffer)
      return std::nullopt;
    size_t start = std::min(whole.value_or(next).offset, next.offset);
    whole = {next.buffer, start, std::max(whole.value_or(next).end(), next.end()) - start};
  }
  Region tight = whole.value_or(group.front().bound.slice(0, 1));
  size_t start = tight.offset - tight.offset % adapter.bindingAlignment();
  return Region{tight.buffer, start, roundUp(tight.end(), kVectorBytes) - start};
}

/// Copies buffers that must share a descriptor into one piece of scratch. Those that overlap still
/// do there, and each keeps its alignment.
Status Launcher::gather(std::span<Operand> group) {
  std::vector<Operand *> sorted;
  for (Operand &operand : group)
    if (operand.region.bytes > 0)
      sorted.push_back(&operand);
  std::ranges::sort(sorted, {}, [](const Operand *operand) {
    return std::pair(reinterpret_cast<uintptr_t>(operand->region.buffer), operand->region.offset);
  });

  struct Run {
    Region source;
    size_t place;
  };
  std::vector<Run> runs;
  size_t bytes = 0;
  for (Operand *operand : sorted) {
    const Region &region = operand->region;
    if (runs.empty() || !runs.back().source.overlaps(region))
      runs.push_back({region, roundUp(bytes, kVectorBytes) + region.offset % kVectorBytes});
    auto &[source, place] = runs.back();
    source.bytes = std::max(source.end(), region.end()) - source.offset;
    operand->bound.offset = place + region.offset - source.offset;
    bytes = place + source.bytes;
  }

  Region gathered;
  STEPWELL_TRY(takeScratch(bytes, gathered));
  for (const auto &[source, place] : runs)
    batch.copy(source, gathered.slice(place, source.bytes));
  for (Operand *operand : sorted)
    operand->bound = gathered.slice(operand->bound.offset, operand->region.bytes);
  return {};
}

/// Adds the next descriptor, and the distance of each of its buffers.
Status Launcher::bind(std::span<Operand> group) {
  size_t limit = adapter.maxBindingBytes();
  std::optional<Region> whole = cover(group);
  if (group.size() > 1 && (!whole || whole->bytes > limit)) {
    STEPWELL_TRY(gather(group));
    whole = cover(group);
  }
  Region descriptor = whole.value_or(Region());
  if (descriptor.bytes > limit)
    return {SW_UNSUPPORTED, "it binds " + counted(descriptor.bytes, "byte") + " as one buffer, " +
                                "but the range of this Vulkan device is " + std::to_string(limit)};
  descriptors.push_back({descriptor, std::ranges::any_of(group, &Operand::isWritten)});
  for (const Operand &operand : group)
    words.push_back(operand.bound.bytes == 0 ? 0 : operand.bound.offset - descriptor.offset);
  return {};
}

Status Launcher::addRecord(const abi::Shader &shader) {
  Region region;
  STEPWELL_TRY(batch.takeStaging(roundUp(words.size() * sizeof(uint32_t), kVectorBytes), region));
  auto *record = reinterpret_cast<uint32_t *>(region.host);
  std::memset(record, 0, region.bytes);
  std::copy(words.begin() + abi::kPushedWords, words.end(), record + abi::kPushedWords);
  records.push_back({&shader, record});
  descriptors.push_back({region, true});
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

} // namespace stepwell::vulkan
