// Cuts pieces of scratch out of huge pages.

#include "runtime/Scratch.h"

namespace stepwell {
namespace {

/// A piece up to this size fits in any L2, wherever its pages land.
constexpr size_t kSmallBytes = size_t{128} << 10;
/// Prefetchers do not cross such a boundary, so one thread's never pulls at its neighbour's lines.
constexpr size_t kPieceAlignment = 4096;

} // namespace

Status ScratchSource::cut(size_t bytes, std::shared_ptr<std::byte> &piece) {
  std::shared_ptr<Block> block = slab.lock();
  if (!block)
    slabBytesLeft = 0;
  bool isShared = bytes > kSmallBytes && bytes <= Scratch::kKeptBytes;
  if (isShared)
    bytes = roundUp(bytes, kPieceAlignment);
  if (isShared && bytes <= slabBytesLeft) {
    piece = {block, block->data() + block->size() - slabBytesLeft};
    slabBytesLeft -= bytes;
    return {};
  }
  Memory memory;
  STEPWELL_TRY(allocator.allocate(isShared ? roundUp(bytes, kHugePageBytes) : bytes, memory));
  block = std::move(memory);
  piece = {block, block->data()};
  if (block->size() - bytes > slabBytesLeft) {
    slab = block;
    slabBytesLeft = block->size() - bytes;
  }
  return {};
}

Status Scratch::replace(ScratchSource &source, size_t bytes) noexcept {
  // Under the mutex, so the child of a fork never finds a helper's piece half replaced.
  std::scoped_lock lock(source.mutex);
  piece.reset();
  capacity = 0;
  STEPWELL_TRY(guard([&] { return source.cut(bytes, piece); }));
  capacity = bytes;
  return {};
}

} // namespace stepwell
