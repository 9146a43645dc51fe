// Size classes, and a cache of free blocks that drops the least recently used.
//
// Not mimalloc or jemalloc: a library must not replace its host's malloc, and neither refuses a
// request that Linux would grant and later kill the process for.

#include "runtime/Allocator.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#if __has_feature(address_sanitizer)
#include <sanitizer/asan_interface.h>
#endif

namespace stepwell {
namespace {

/// A cached block may serve a request this many classes below its own: at most a half too large.
constexpr size_t kClassSlack = 4;

/// Classes 0 to 7 hold 64 to 512 bytes. After them, each doubling takes eight equal steps.
size_t capacityOf(size_t sizeClass) {
  if (sizeClass < 8)
    return (sizeClass + 1) * kBufferAlignment;
  return (9 + sizeClass % 8) * kBufferAlignment << (sizeClass / 8 - 1);
}

size_t classOf(size_t bytes) {
  size_t lastLine = bytes == 0 ? 0 : (bytes - 1) / kBufferAlignment;
  if (lastLine < 8)
    return lastLine;
  size_t shift = std::bit_width(lastLine) - 4;
  return 8 * shift + (lastLine >> shift);
}

/// Lets AddressSanitizer see an access past `usable`, although the memory is still ours.
void setUsable(std::byte *start, size_t usable, size_t capacity) {
#if __has_feature(address_sanitizer)
  __asan_poison_memory_region(start, capacity);
  __asan_unpoison_memory_region(start, usable);
#endif
}

Status refuse(size_t bytes, const std::string &reason) {
  return {SW_OUT_OF_MEMORY, "cannot allocate " + std::to_string(bytes) + " bytes: " + reason};
}

} // namespace

Block::~Block() {
  if (start)
    setUsable(start, capacityOf(sizeClass), capacityOf(sizeClass));
  if (!mapping)
    std::free(start);
}

void Block::Recycle::operator()(Block *block) const {
  std::shared_ptr<Allocator> allocator = std::move(block->owner);
  allocator->recycle(*block);
}

Status Allocator::allocate(size_t bytes, Memory &memory) {
  Blocks evicted;
  std::unique_lock lock(mutex);
  if (bytes > limitBytes - usedBytes)
    return refuse(bytes,
                  "this process may use " + std::to_string(limitBytes) +
                      (usedBytes ? ", and " + std::to_string(usedBytes) + " are taken" : ""));
  usedBytes += bytes;
  size_t sizeClass = classOf(bytes);
  Block *block = takeCached(sizeClass);
  // First with the cache kept, as far as there is room for it; then without.
  for (size_t keep : {limitBytes - usedBytes, size_t{0}}) {
    if (block)
      break;
    shrinkCache(keep, evicted);
    lock.unlock();
    evicted.clear();
    block = createBlock(sizeClass);
    lock.lock();
  }
  if (!block) {
    usedBytes -= bytes;
    return refuse(bytes, "the system has no more memory to give");
  }
  peakUsedBytes = std::max(peakUsedBytes, usedBytes);
  lock.unlock();

  block->bytes = bytes;
  block->owner = shared_from_this();
  setUsable(block->start, bytes, capacityOf(block->sizeClass));
  memory.reset(block);
  return {};
}

Block *Allocator::takeCached(size_t sizeClass) {
  size_t end = std::min(sizeClass + kClassSlack + 1, kSizeClasses);
  for (; sizeClass < end; ++sizeClass) {
    if (Blocks &blocks = cached[sizeClass]; !blocks.empty()) {
      Block &block = blocks.back();
      inUse.splice(inUse.end(), blocks, block.node);
      cachedBytes -= capacityOf(sizeClass);
      return &block;
    }
  }
  return nullptr;
}

Block *Allocator::createBlock(size_t sizeClass) {
  Blocks created;
  try {
    created.emplace_back();
  } catch (const std::bad_alloc &) {
    return nullptr;
  }
  Block &block = created.back();
  block.node = created.begin();
  block.sizeClass = sizeClass;
  if (size_t capacity = capacityOf(sizeClass); capacity >= kHugePageBytes) {
    block.mapping = mapMemory(capacity);
    block.start = block.mapping.get();
  } else {
    block.start = static_cast<std::byte *>(std::aligned_alloc(kBufferAlignment, capacity));
  }
  if (!block.start)
    return nullptr;
  std::scoped_lock lock(mutex);
  inUse.splice(inUse.end(), created);
  return &block;
}

void Allocator::shrinkCache(size_t toBytes, Blocks &evicted) {
  while (cachedBytes > toBytes) {
    Blocks &oldest = *std::ranges::min_element(cached, {}, [](const Blocks &blocks) {
      return blocks.empty() ? UINT64_MAX : blocks.front().lastUse;
    });
    cachedBytes -= capacityOf(oldest.front().sizeClass);
    evicted.splice(evicted.end(), oldest, oldest.begin());
  }
}

void Allocator::recycle(Block &block) {
  size_t capacity = capacityOf(block.sizeClass);
  setUsable(block.start, 0, capacity);
  Blocks evicted;
  std::scoped_lock lock(mutex);
  usedBytes -= block.bytes;
  size_t bound = std::min(std::max(2 * peakUsedBytes, kCacheFloorBytes), limitBytes / 8);
  if (capacity > bound) {
    evicted.splice(evicted.end(), inUse, block.node);
    return;
  }
  block.lastUse = ++clock;
  Blocks &blocks = cached[block.sizeClass];
  blocks.splice(blocks.end(), inUse, block.node);
  cachedBytes += capacity;
  shrinkCache(bound, evicted);
}

size_t Allocator::bytesInUse() {
  std::scoped_lock lock(mutex);
  return usedBytes;
}

size_t Allocator::bytesCached() {
  std::scoped_lock lock(mutex);
  return cachedBytes;
}

} // namespace stepwell
