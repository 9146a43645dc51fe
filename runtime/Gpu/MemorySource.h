// Memory as a GPU's own driver hands it out.

#ifndef STEPWELL_RUNTIME_GPU_MEMORYSOURCE_H
#define STEPWELL_RUNTIME_GPU_MEMORYSOURCE_H

#include "runtime/Status.h"

namespace stepwell::gpu {

/// Some bytes of a buffer.
struct Region {
  Region slice(size_t from, size_t count) const {
    return {buffer, offset + from, count, host ? host + from : nullptr};
  }
  size_t end() const { return offset + bytes; }
  bool overlaps(const Region &other) const {
    return buffer == other.buffer && offset < other.end() && other.offset < end();
  }

  /// A `VkBuffer`, or the address of the first byte of an allocation.
  void *buffer = nullptr;
  size_t offset = 0;
  size_t bytes = 0;
  /// Where the host sees the first byte. Null if it cannot.
  std::byte *host = nullptr;
};

enum class MemoryKind {
  /// The fastest for shaders. The host sees it only where it is the host's own memory.
  Device,
  /// The host always sees it.
  Staging,
};

/// One allocation of the driver's, which lasts as long as this object.
struct Reservation {
  virtual ~Reservation() = default;
  Region whole;
};

/// An open GPU. Safe from any thread.
class MemorySource {
public:
  virtual ~MemorySource() = default;

  /// Fails if the device was lost, or belongs to the parent of this process.
  virtual Status checkUsable() const = 0;
  virtual bool hasForked() const = 0;

  /// Of the start and the end of every buffer. At least 16.
  virtual size_t alignment() const = 0;
  /// How much unused memory a pool may hold on to, so that a call that repeats finds it ready.
  virtual size_t keptBytes(MemoryKind) const { return size_t{512} << 20; }
  /// The pool that asks already has `heldBytes`.
  virtual Status reserve(MemoryKind kind, size_t bytes, size_t heldBytes,
                         std::unique_ptr<Reservation> &reservation) = 0;
};

} // namespace stepwell::gpu

#endif // STEPWELL_RUNTIME_GPU_MEMORYSOURCE_H
