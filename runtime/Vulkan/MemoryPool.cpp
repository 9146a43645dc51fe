#include "runtime/Vulkan/MemoryPool.h"

#include "runtime/Allocator.h"
#include "runtime/Machine.h"
#include "runtime/Text.h"

#include <algorithm>

namespace stepwell::vulkan {
namespace {

/// New chunks grow with the pool, between these sizes. One descriptor can cover the larger.
constexpr size_t kSmallestChunkBytes = size_t{4} << 20;
constexpr size_t kLargestChunkBytes = size_t{64} << 20;
/// Empty chunks are kept up to this, so that a call that repeats finds its memory ready.
constexpr size_t kKeptBytes = size_t{512} << 20;

constexpr VkMemoryPropertyFlags kMappable =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
/// The host reads any other memory very slowly.
constexpr VkMemoryPropertyFlags kCached = kMappable | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

struct MemoryType {
  uint32_t index;
  bool isMapped;
};

/// Vulkan lists the plainer and faster types first, and lets every buffer have a device-local type
/// and a mappable one.
std::optional<MemoryType> chooseType(const Adapter &adapter, MemoryPool::Kind kind,
                                     uint32_t allowed) {
  auto find = [&](VkMemoryPropertyFlags flags) -> std::optional<MemoryType> {
    for (uint32_t index = 0; index < adapter.memory.memoryTypeCount; ++index)
      if ((allowed >> index & 1) &&
          (adapter.memory.memoryTypes[index].propertyFlags & flags) == flags)
        return MemoryType{index, (flags & kMappable) != 0};
    return std::nullopt;
  };
  bool isStaging = kind == MemoryPool::Kind::Staging;
  // An integrated GPU pays for each access to memory that is coherent with the CPU's caches.
  if (isStaging || adapter.isSoftware())
    if (std::optional<MemoryType> cached = find(kCached))
      return cached;
  return find(isStaging ? kMappable : VkMemoryPropertyFlags{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT});
}

Status tooLarge(size_t limit) {
  return {SW_OUT_OF_MEMORY,
          "the most that this Vulkan device gives at once is " + counted(limit, "byte")};
}

} // namespace

Status MemoryPool::allocate(size_t bytes, Allocation &allocation) {
  STEPWELL_TRY(gpu.checkUsable());
  auto explain = [&](const Status &status) {
    return status.about("a buffer of " + counted(bytes, "byte"));
  };
  if (bytes > std::min(gpu.adapter.maxAllocationBytes, SIZE_MAX / 2))
    return explain(tooLarge(gpu.adapter.maxAllocationBytes));
  size_t padded = roundUp(std::max<size_t>(bytes, 1),
                          std::max(kBufferAlignment, gpu.adapter.bindingAlignment()));

  allocation.reset();
  std::scoped_lock lock(mutex);
  for (Chunk &chunk : chunks) {
    // A small buffer must not keep a huge chunk from being freed.
    if (chunk.whole.bytes <= std::max(kLargestChunkBytes, 2 * padded))
      allocation.reset(carve(chunk, padded));
    if (allocation)
      return {};
  }
  Status status = addChunk(
      std::max(padded, std::clamp(reservedBytes, kSmallestChunkBytes, kLargestChunkBytes)));
  if (status.code() == SW_OUT_OF_MEMORY) {
    trim(0);
    status = addChunk(padded);
  }
  if (status.failed())
    return explain(status);
  allocation.reset(carve(chunks.back(), padded));
  return {};
}

/// From the first gap that is large enough.
MemoryPool::Piece *MemoryPool::carve(Chunk &chunk, size_t bytes) {
  if (chunk.whole.bytes - chunk.usedBytes < bytes)
    return nullptr;
  size_t offset = 0;
  auto next = chunk.pieces.begin();
  for (; next != chunk.pieces.end() && next->region.offset - offset < bytes; ++next)
    offset = next->region.end();
  if (chunk.whole.bytes - offset < bytes)
    return nullptr;
  auto node = chunk.pieces.insert(next, {chunk.whole.slice(offset, bytes), &chunk});
  node->node = node;
  chunk.usedBytes += bytes;
  return &*node;
}

Status MemoryPool::addChunk(size_t bytes) {
  const Functions &vk = gpu.vk;
  const Adapter &adapter = gpu.adapter;
  // Linux would grant a software driver more than it has, and kill the process later.
  if (adapter.isSoftware() && reservedBytes + bytes > usableMemoryBytes())
    return gpu.check(VK_ERROR_OUT_OF_DEVICE_MEMORY, "allocate it");

  Chunk chunk{this};
  VkBufferCreateInfo buffer{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                            .size = bytes,
                            .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                     VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                     VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  STEPWELL_TRY(chunk.buffer.create(gpu, "create it", vk.vkCreateBuffer, &buffer));
  VkMemoryRequirements needs;
  vk.vkGetBufferMemoryRequirements(gpu.handle, chunk.buffer, &needs);
  std::optional<MemoryType> type = chooseType(adapter, kind, needs.memoryTypeBits);
  if (!type)
    return {SW_UNSUPPORTED, "the Vulkan device has no memory for storage buffers"};
  uint32_t heap = adapter.memory.memoryTypes[type->index].heapIndex;
  if (size_t limit = adapter.memory.memoryHeaps[heap].size; needs.size > limit)
    return tooLarge(limit);

  VkMemoryAllocateInfo memory{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                              .allocationSize = needs.size,
                              .memoryTypeIndex = type->index};
  STEPWELL_TRY(chunk.memory.create(gpu, "allocate it", vk.vkAllocateMemory, &memory));
  STEPWELL_TRY(
      gpu.check(vk.vkBindBufferMemory(gpu.handle, chunk.buffer, chunk.memory, 0), "bind it"));
  void *host = nullptr;
  if (type->isMapped)
    STEPWELL_TRY(
        gpu.check(vk.vkMapMemory(gpu.handle, chunk.memory, 0, VK_WHOLE_SIZE, 0, &host), "map it"));
  chunk.whole = {chunk.buffer, 0, bytes, static_cast<std::byte *>(host)};
  chunks.push_back(std::move(chunk));
  reservedBytes += bytes;
  return {};
}

void MemoryPool::trim(size_t keptBytes) {
  size_t emptyBytes = 0;
  for (auto chunk = chunks.end(); chunk != chunks.begin();) {
    --chunk;
    if (!chunk->pieces.empty())
      continue;
    if (emptyBytes + chunk->whole.bytes <= keptBytes) {
      emptyBytes += chunk->whole.bytes;
    } else {
      reservedBytes -= chunk->whole.bytes;
      chunk = chunks.erase(chunk);
    }
  }
}

void MemoryPool::release(Piece &piece) noexcept {
  // A thread of the parent may have held the mutex.
  if (gpu.instance.hasForked())
    return;
  std::scoped_lock lock(mutex);
  Chunk *chunk = piece.chunk;
  chunk->usedBytes -= piece.region.bytes;
  chunk->pieces.erase(piece.node);
  if (!chunk->pieces.empty())
    return;
  chunks.splice(chunks.end(), chunks,
                std::ranges::find_if(chunks, [&](const Chunk &other) { return &other == chunk; }));
  trim(kKeptBytes);
}

} // namespace stepwell::vulkan
