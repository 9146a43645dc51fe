#include "runtime/Gpu/MemoryPool.h"

#include "runtime/Allocator.h"
#include "runtime/Text.h"

#include <algorithm>

namespace stepwell::gpu {
namespace {

/// New chunks grow with the pool, between these sizes. A Vulkan descriptor can cover the larger.
constexpr size_t kSmallestChunkBytes = size_t{4} << 20;
constexpr size_t kLargestChunkBytes = size_t{64} << 20;

} // namespace

Status MemoryPool::allocate(size_t bytes, Allocation &allocation) {
  STEPWELL_TRY(source.checkUsable());
  auto explain = [&](const Status &status) {
    return status.about("a buffer of " + counted(bytes, "byte"));
  };
  if (bytes > SIZE_MAX / 2)
    return explain({SW_OUT_OF_MEMORY, "no device has that much memory"});
  size_t padded = roundUp(std::max<size_t>(bytes, 1), std::max(kBufferAlignment, alignment()));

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
  Chunk chunk{this};
  STEPWELL_TRY(source.reserve(kind, bytes, reservedBytes, chunk.reservation));
  chunk.whole = chunk.reservation->whole;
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
  if (source.hasForked())
    return;
  std::scoped_lock lock(mutex);
  Chunk *chunk = piece.chunk;
  chunk->usedBytes -= piece.region.bytes;
  chunk->pieces.erase(piece.node);
  if (!chunk->pieces.empty())
    return;
  chunks.splice(chunks.end(), chunks,
                std::ranges::find_if(chunks, [&](const Chunk &other) { return &other == chunk; }));
  trim(source.keptBytes(kind));
}

} // namespace stepwell::gpu
