// Memory of one kind, carved from a few large allocations: a driver's own are slow, and a Vulkan
// device may allow only 4,096 of them.

#ifndef STEPWELL_RUNTIME_GPU_MEMORYPOOL_H
#define STEPWELL_RUNTIME_GPU_MEMORYPOOL_H

#include "runtime/Gpu/MemorySource.h"

#include <list>
#include <mutex>

namespace stepwell::gpu {

/// Safe from any thread.
class MemoryPool {
  struct Chunk;

public:
  /// Both ends of its region have the source's alignment. It is never empty.
  struct Piece {
    struct Free {
      void operator()(Piece *piece) const noexcept { piece->chunk->pool->release(*piece); }
    };

    Region region;
    Chunk *chunk;
    std::list<Piece>::iterator node;
  };
  using Allocation = std::unique_ptr<Piece, Piece::Free>;

  MemoryPool(MemorySource &source, MemoryKind kind) : source(source), kind(kind) {}

  size_t alignment() const { return source.alignment(); }

  /// The contents are undefined.
  Status allocate(size_t bytes, Allocation &allocation);

private:
  struct Chunk {
    MemoryPool *pool = nullptr;
    std::unique_ptr<Reservation> reservation;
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

  MemorySource &source;
  MemoryKind kind;
  std::mutex mutex;
  /// A chunk moves to the end when it becomes empty.
  std::list<Chunk> chunks;
  size_t reservedBytes = 0;
};

} // namespace stepwell::gpu

#endif // STEPWELL_RUNTIME_GPU_MEMORYPOOL_H
