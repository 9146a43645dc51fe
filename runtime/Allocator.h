// A cache of host memory. A fresh large buffer costs a page fault and a clearing for each of its
// pages, which can take longer than the kernel that fills it; a call that repeats pays them once.

#ifndef STEPWELL_RUNTIME_ALLOCATOR_H
#define STEPWELL_RUNTIME_ALLOCATOR_H

#include "runtime/Fork.h"
#include "runtime/Mapping.h"
#include "runtime/Status.h"

#include <list>
#include <memory>
#include <mutex>

namespace stepwell {

inline constexpr size_t kBufferAlignment = 64;

class Allocator;

/// One allocation. It keeps its allocator alive.
class Block {
public:
  Block() = default;
  ~Block();
  Block(const Block &) = delete;
  Block &operator=(const Block &) = delete;

  /// Aligned to `kBufferAlignment`, and never null.
  std::byte *data() const { return start; }
  /// What was asked for.
  size_t size() const { return bytes; }

  struct Recycle {
    void operator()(Block *block) const;
  };

private:
  friend class Allocator;

  std::byte *start = nullptr;
  size_t bytes = 0;
  size_t sizeClass = 0;
  /// Null for a small block, which comes from the C heap.
  Mapping mapping;
  /// Null while the block is in the cache.
  std::shared_ptr<Allocator> owner;
  /// The block's node, which moves from list to list so that none is ever allocated for it again.
  std::list<Block>::iterator node;
  uint64_t lastUse = 0;
};

using Memory = std::unique_ptr<Block, Block::Recycle>;

/// Safe from any thread. It must be owned by a `shared_ptr`.
class Allocator : public std::enable_shared_from_this<Allocator> {
public:
  /// The cache holds twice the most that was ever in use, or this if it is more; but never more
  /// than an eighth of the limit.
  static constexpr size_t kCacheFloorBytes = size_t{64} << 20;

  /// Linux grants more memory than it has and kills the process later, so the allocator itself
  /// refuses to have more than `limitBytes` in use.
  explicit Allocator(size_t limitBytes) : limitBytes(limitBytes) {}

  /// The contents are undefined. From `kHugePageBytes` up, the memory is on huge pages.
  Status allocate(size_t bytes, Memory &memory);

  size_t bytesInUse();
  size_t bytesCached();

private:
  friend struct Block::Recycle;
  using Blocks = std::list<Block>;

  /// Eight to each power of two, from 64 bytes to 2^63.
  static constexpr size_t kSizeClasses = 8 * 55;

  Block *takeCached(size_t sizeClass);
  Block *createBlock(size_t sizeClass);
  /// Moves the blocks that have been unused for longest to `evicted`, for the caller to destroy
  /// once it has let go of the mutex.
  void shrinkCache(size_t toBytes, Blocks &evicted);
  void recycle(Block &block);

  const size_t limitBytes;
  std::mutex mutex;
  Blocks inUse;
  /// The most recently used block of each class is its last.
  Blocks cached[kSizeClasses];
  size_t usedBytes = 0;
  size_t peakUsedBytes = 0;
  size_t cachedBytes = 0;
  uint64_t clock = 0;
  ForkHook forkHook{&mutex};
};

} // namespace stepwell

#endif // STEPWELL_RUNTIME_ALLOCATOR_H
