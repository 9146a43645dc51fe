// Kernels' working memory, kept from one kernel to the next so that it stays in the cache.

#ifndef STEPWELL_RUNTIME_SCRATCH_H
#define STEPWELL_RUNTIME_SCRATCH_H

#include "runtime/Allocator.h"

namespace stepwell {

/// Where one device's scratch comes from. Safe from any thread.
///
/// An L2 cache is indexed by physical address. Small pages land in it at random, so a packed block
/// that should just fit evicts parts of itself; on a huge page it is contiguous. A huge page for
/// each thread would be mostly waste, so their pieces are cut from the same ones.
class ScratchSource {
public:
  explicit ScratchSource(Allocator &allocator) : allocator(allocator) {}

private:
  friend class Scratch;

  Status cut(size_t bytes, std::shared_ptr<std::byte> &piece);

  Allocator &allocator;
  std::mutex mutex;
  /// What is being cut up. A slab goes back to the allocator with its last piece.
  std::weak_ptr<Block> slab;
  size_t slabBytesLeft = 0;
  ForkHook forkHook{&mutex};
};

/// One thread's or one kernel's piece.
class Scratch {
public:
  static constexpr size_t kKeptBytes = size_t{16} << 20;

  /// Makes room for `bytes`, aligned to `kBufferAlignment`. The contents do not survive.
  Status reserve(ScratchSource &source, size_t bytes) noexcept {
    return piece && capacity >= bytes ? Status() : replace(source, bytes);
  }

  /// After a successful `reserve`.
  std::byte *data() const { return piece.get(); }

  /// Hands back an unusually large piece.
  void trim(ScratchSource &source) noexcept {
    if (capacity > kKeptBytes)
      (void)replace(source, 0);
  }

private:
  Status replace(ScratchSource &source, size_t bytes) noexcept;

  std::shared_ptr<std::byte> piece;
  size_t capacity = 0;
};

} // namespace stepwell

#endif // STEPWELL_RUNTIME_SCRATCH_H
