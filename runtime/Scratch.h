// A kernel's working memory, kept from one kernel to the next so that it stays in the cache.

#ifndef STEPWELL_RUNTIME_SCRATCH_H
#define STEPWELL_RUNTIME_SCRATCH_H

#include "runtime/Allocator.h"

namespace stepwell {

class Scratch {
public:
  /// Makes room for `bytes`. The contents do not survive.
  Status reserve(Allocator &allocator, size_t bytes) noexcept {
    if (memory && memory->size() >= bytes)
      return {};
    memory.reset();
    // An L2 cache is indexed by physical address. Small pages land in it at random, and a packed
    // block that should just fit evicts parts of itself; on a huge page it is contiguous.
    if (bytes > kSmallBytes && bytes <= kKeptBytes)
      bytes = roundUp(bytes, kHugePageBytes);
    return guard([&] { return allocator.allocate(bytes, memory); });
  }

  /// After a successful `reserve`.
  std::byte *data() const { return memory->data(); }

  /// Hands back an unusually large reservation.
  void trim() {
    if (memory && memory->size() > kKeptBytes)
      memory.reset();
  }

private:
  static constexpr size_t kSmallBytes = size_t{64} << 10;
  static constexpr size_t kKeptBytes = size_t{16} << 20;

  Memory memory;
};

} // namespace stepwell

#endif // STEPWELL_RUNTIME_SCRATCH_H
