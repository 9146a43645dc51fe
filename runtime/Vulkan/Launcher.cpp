#include "runtime/Vulkan/Launcher.h"

#include "runtime/Text.h"

#include <algorithm>
#include <cstring>

namespace stepwell::vulkan {

/// The most that a shader loads at once.
static constexpr size_t kVectorBytes = 16;

Status Launcher::launchShader(const gpu::Launch &launch) {
  const Pipeline *pipeline = nullptr;
  STEPWELL_TRY(static_cast<const Pipelines &>(launch.kernels).get(launch.shader, pipeline));
  const abi::Shader &shader = *pipeline->shader;
  if (launch.followsAnother)
    commands.barrier();

  operands.clear();
  for (const Access &buffer : launch.buffers)
    operands.push_back({buffer, buffer.region});
  descriptors.clear();
  words.assign(1, 0);
  for (int64_t slot = 0; slot < shader.slotCount; ++slot)
    STEPWELL_TRY(bind(
        std::span(operands).subspan(slot, slot + 1 < shader.slotCount ? 1 : std::dynamic_extent)));
  words.insert(words.end(), launch.ownWords.begin(), launch.ownWords.end());
  words.resize(std::max<size_t>(words.size(), abi::kPushedWords));
  if (shader.hasRecord)
    STEPWELL_TRY(addRecord(shader));
  STEPWELL_TRY(commands.dispatch(*pipeline, descriptors,
                                 std::span(words).first<abi::kPushedWords>(), launch.workgroups));

  for (const Operand &operand : operands)
    if (operand.isWritten && operand.region.bytes > 0 && !operand.bound.overlaps(operand.region))
      commands.copy(operand.bound, operand.region);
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
    commands.copy(source, gathered.slice(place, source.bytes));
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
  STEPWELL_TRY(
      commands.takeStaging(roundUp(words.size() * sizeof(uint32_t), kVectorBytes), region));
  auto *record = reinterpret_cast<uint32_t *>(region.host);
  std::memset(record, 0, region.bytes);
  std::copy(words.begin() + abi::kPushedWords, words.end(), record + abi::kPushedWords);
  watchRecord(shader, record);
  descriptors.push_back({region, true});
  return {};
}

} // namespace stepwell::vulkan
