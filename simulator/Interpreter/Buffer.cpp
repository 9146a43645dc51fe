#include "simulator/Interpreter/Buffer.h"

#include "compiler/Dialect/Sw.h"
#include "simulator/Interpreter/Iterations.h"

#include <atomic>
#include <unistd.h>

namespace stepwell::sim {

static std::atomic<int64_t> bytesHeld = 0;

/// Zeros. Linux would grant more than it has, and end the process later.
static void *obtain(int64_t bytes) {
  static const int64_t kLimit = sysconf(_SC_PHYS_PAGES) / 4 * 3 * sysconf(_SC_PAGESIZE);
  void *storage = bytes <= kLimit - bytesHeld ? std::calloc(bytes + 1, 1) : nullptr;
  if (!storage)
    throw Fault(Fault::OutOfMemory, "out of memory: the interpreter needs " +
                                        std::to_string(bytes) + " more bytes, and holds " +
                                        std::to_string(bytesHeld));
  bytesHeld += bytes;
  return storage;
}

Buffer::Buffer() : birth(watch::clock) {}

Buffer::~Buffer() { releaseStorage(); }

BufferRef Buffer::allocate(int64_t size, Contents contents) {
  BufferRef buffer(new Buffer);
  buffer->storage = obtain(2 * size);
  buffer->storageBytes = 2 * size;
  buffer->size = size;
  buffer->bytes = static_cast<uint8_t *>(buffer->storage);
  buffer->undefined = buffer->bytes + size;
  if (contents == Contents::Undefined)
    std::memset(buffer->undefined, 0xFF, size);
  return buffer;
}

BufferRef Buffer::borrow(StringRef bytes, std::shared_ptr<const void> owner) {
  BufferRef buffer(new Buffer);
  buffer->size = std::ssize(bytes);
  buffer->storage = obtain(buffer->size);
  buffer->storageBytes = buffer->size;
  buffer->undefined = static_cast<uint8_t *>(buffer->storage);
  buffer->bytes = bytes.empty() ? buffer->undefined : const_cast<uint8_t *>(bytes.bytes_begin());
  buffer->isReadOnly = true;
  buffer->owner = std::move(owner);
  return buffer;
}

void Buffer::releaseStorage() {
  if (!stamps.empty())
    watch::forget(*this);
  std::free(storage);
  bytesHeld -= storageBytes;
  storage = bytes = undefined = nullptr;
  storageBytes = 0;
}

void Buffer::free(Operation *op) {
  if (freedBy)
    illegal("double free: this buffer was freed at " + describeLocation(freedBy->getLoc()));
  if (isReadOnly)
    illegal("this buffer is read-only, and cannot be freed");
  freedBy = op;
  releaseStorage();
}

void Buffer::refuse(int64_t first, int64_t end) const {
  if (freedBy)
    illegal("use after free: this buffer was freed at " + describeLocation(freedBy->getLoc()));
  if (first < 0 || end > 8 * size)
    illegal("bytes " + Twine(llvm::divideFloorSigned(first, 8)) + " up to " +
            Twine(llvm::divideCeilSigned(end, 8)) + " are out of bounds of a buffer of " +
            Twine(size) + " bytes");
  illegal("this buffer is read-only, and cannot be written");
}

} // namespace stepwell::sim
