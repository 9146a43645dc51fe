// The commands of one call, and the device memory that they use.

#ifndef STEPWELL_RUNTIME_COMMANDSTREAM_H
#define STEPWELL_RUNTIME_COMMANDSTREAM_H

#include "runtime/Driver.h"

#include <memory>
#include <vector>

struct stepwell::abi::Buffer : DeviceBuffer {};

namespace stepwell {

/// Used by one call after another. It keeps its queue and the capacity of its lists, so a call
/// that repeats allocates nothing and finds its scratch warm.
class CommandStream {
public:
  explicit CommandStream(Device &device);

  void begin(const sw_cancellation *cancellation);
  /// Drops commands that have not run, and frees every buffer.
  void end() noexcept;

  // Buffers stay where they are until they are released, or until `end`.

  /// A name for memory that the stream does not own.
  abi::Buffer *view(const DeviceBuffer &memory);
  Status allocate(size_t bytes, abi::Buffer *&buffer);
  /// For a buffer from `allocate`, which commands that are already recorded may still use.
  void release(abi::Buffer *buffer) noexcept;

  /// Makes way for one command, which may overlap those since the last `fence`.
  template <typename Recorder>
  Status record(Recorder &&recorder) {
    STEPWELL_TRY(checkCancellation(cancellation));
    if (recorded == kMaxRecorded)
      STEPWELL_TRY(flush());
    if (std::exchange(isFenced, false) && recorded > 0)
      commands->barrier();
    ++recorded;
    recorder(*commands);
    return {};
  }
  void fence() { isFenced = true; }
  /// Runs the commands so far, and waits.
  Status flush() noexcept;

  /// Counts memory that the call holds. `allocate` counts its own.
  void addHeldBytes(size_t bytes);
  size_t peakBytes() const { return peak; }
  /// The most that `allocate` held.
  size_t temporaryBytes() const { return peakAllocated; }
  uint64_t deviceNanoseconds() const { return nanoseconds; }

private:
  /// Bounds the memory that a long loop of dispatches takes up.
  static constexpr size_t kMaxRecorded = 1024;

  abi::Buffer *takeName();
  abi::Buffer *takeReleased(size_t bytes);

  Device &device;
  std::unique_ptr<Queue> queue;
  std::unique_ptr<CommandBuffer> commands;
  const sw_cancellation *cancellation = nullptr;
  size_t recorded = 0;
  bool isFenced = false;

  /// The first `namesUsed` have been handed out in this call.
  std::vector<std::unique_ptr<abi::Buffer>> names;
  size_t namesUsed = 0;
  /// Released, with their memory still held for recorded commands. This list and the next have
  /// room for every name, so adding to them cannot fail.
  std::vector<abi::Buffer *> released;
  /// Released and freed.
  std::vector<abi::Buffer *> spareNames;
  size_t heldBytes = 0;
  size_t peak = 0;
  size_t allocatedBytes = 0;
  size_t peakAllocated = 0;
  uint64_t nanoseconds = 0;
};

} // namespace stepwell

#endif // STEPWELL_RUNTIME_COMMANDSTREAM_H
