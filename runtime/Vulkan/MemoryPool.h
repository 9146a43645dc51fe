// Memory of one kind, carved from a few large allocations: Vulkan's own are slow, and a device may
// allow only 4,096 of them.

#ifndef STEPWELL_RUNTIME_VULKAN_MEMORYPOOL_H
#define STEPWELL_RUNTIME_VULKAN_MEMORYPOOL_H

#include "runtime/Vulkan/Gpu.h"

#include <list>

namespace stepwell::vulkan {

/// Some bytes of a buffer.
struct Region {
  Region slice(size_t from, size_t count) const {
    return {buffer, offset + from, count, host ? host + from : nullptr};
  }
  size_t end() const { return offset + bytes; }
  bool overlaps(const Region &other) const {
    return buffer == other.buffer && offset < other.end() && other.offset < end();
  }

  VkBuffer buffer = VK_NULL_HANDLE;
  size_t offset = 0;
  size_t bytes = 0;
  /// Where the host sees the first byte. Null if it cannot.
  std::byte *host = nullptr;
};

/// Safe from any thread.
class MemoryPool {
  struct Chunk;

public:
  enum class Kind {
    /// The fastest for shaders. The host sees it only where it is the host's own memory.
    Device,
    /// The host always sees it.
    Staging,
  };

  /// Its region can start a descriptor, and is padded so that it can end one. It is never empty.
  struct Piece {
    struct Free {
      void operator()(Piece *piece) const noexcept { piece->chunk->pool->release(*piece); }
    };

    Region region;
    Chunk *chunk;
    std::list<Piece>::iterator node;
  };
  using Allocation = std::unique_ptr<Piece, Piece::Free>;

  MemoryPool(Gpu &gpu, Kind kind) : gpu(gpu), kind(kind) {}

  /// The contents are undefined.
  Status allocate(size_t bytes, Allocation &allocation);

private:
  /// One allocation of Vulkan's, under one buffer.
  struct Chunk {
    MemoryPool *pool = nullptr;
    Owned<VkDeviceMemory, &Functions::vkFreeMemory> memory;
    Owned<VkBuffer, &Functions::vkDestroyBuffer> buffer;
    Region whole;
    /// Those in use, by offset.
    std::list<Piece> pieces;
    size_t usedBytes = 0;
  };

  static Piece *carve(Chunk &chunk, size_t bytes);
  Status addChunk(size_t bytes);
  /// Frees the empty chunks that have been so for longest, until they hold at most `keptBytes`.
  void trim(size_t keptBytes);
  void release(Piece &piece) noexcept;

  Gpu &gpu;
  Kind kind;
  std::mutex mutex;
  /// A chunk moves to the end when it becomes empty.
  std::list<Chunk> chunks;
  size_t reservedBytes = 0;
};

} // namespace stepwell::vulkan

#endif // STEPWELL_RUNTIME_VULKAN_MEMORYPOOL_H
