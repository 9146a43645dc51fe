// An open CUDA or HIP device: its objects, its memory, and whether it still works.

#ifndef STEPWELL_RUNTIME_COMPUTE_CONTEXT_H
#define STEPWELL_RUNTIME_COMPUTE_CONTEXT_H

#include "runtime/Compute/Library.h"
#include "runtime/Gpu/MemorySource.h"

#include <atomic>

namespace stepwell::compute {

inline void *addressOf(const gpu::Region &region) {
  return static_cast<std::byte *>(region.buffer) + region.offset;
}

class Context;

struct Releaser {
  void operator()(void *handle) const noexcept;

  Context *context = nullptr;
  Release release = nullptr;
};
/// Owns one of a device's objects.
using Owned = std::unique_ptr<void, Releaser>;

/// Safe from any thread. On CUDA it is the primary context, which other libraries share.
class Context final : public gpu::MemorySource {
public:
  Context(const Library &library, const Adapter &adapter)
      : library(library), adapter(adapter), api(library.api) {}
  ~Context() override;
  Context(const Context &) = delete;
  Context &operator=(const Context &) = delete;

  Status open();

  /// Runs `body` with this device as the thread's own, and then gives the thread back the one that
  /// it had. Every call into the library is made in this way.
  template <typename Body>
  Status use(Body body) {
    STEPWELL_TRY(checkUsable());
    Current current(*this);
    STEPWELL_TRY(check(current.result, "select the device"));
    return body();
  }

  /// As `Library::toStatus`, and remembers a lost device.
  Status check(int result, std::string_view action);

  /// Calls `function(&handle, arguments...)`, as most objects are made.
  template <typename Function, typename... Arguments>
  Status create(Owned &owned, Release release, std::string_view action, Function function,
                Arguments... arguments) {
    void *handle = nullptr;
    STEPWELL_TRY(check(function(&handle, arguments...), action));
    owned = {handle, {this, release}};
    return {};
  }

  /// Needs no `use`. Even after a failure, the memory that the stream's work uses may be freed.
  Status wait(void *stream);

  /// Changes whenever memory or code is released. Their handles may then come to mean other things.
  uint64_t generation() const { return releases; }

  Status checkUsable() const override;
  bool hasForked() const override { return library.hasForked(); }
  /// That of the vendors' own allocations, so that no row of a tile straddles a cache line.
  size_t alignment() const override { return 256; }
  size_t keptBytes(gpu::MemoryKind kind) const override;
  Status reserve(gpu::MemoryKind kind, size_t bytes, size_t heldBytes,
                 std::unique_ptr<gpu::Reservation> &reservation) override;

  const Library &library;
  const Adapter &adapter;
  const Api &api;

private:
  friend struct Releaser;

  /// Makes the device the thread's own while it lives, unless `result` is an error.
  struct Current {
    explicit Current(const Context &context) noexcept;
    ~Current();
    Current(const Current &) = delete;
    Current &operator=(const Current &) = delete;

    const Context &context;
    int previousDevice = 0;
    int result = kSuccess;
  };

  /// Null on HIP.
  void *primary = nullptr;
  /// The error that the device was lost to.
  std::atomic<int> loss = kSuccess;
  std::atomic<uint64_t> releases = 0;
};

} // namespace stepwell::compute

#endif // STEPWELL_RUNTIME_COMPUTE_CONTEXT_H
