// A buffer descriptor: the record of one transfer, in words, as a DMA holds it.

#ifndef STEPWELL_SIMULATOR_NPU_DESCRIPTOR_H
#define STEPWELL_SIMULATOR_NPU_DESCRIPTOR_H

#include "simulator/Interpreter/Array.h"
#include "simulator/Npu/Lock.h"

namespace stepwell::sim::npu {

class Channel;

/// One loop of the addressing, and the padding around it.
struct Axis {
  bool operator==(const Axis &) const = default;
  int64_t getPaddedSize() const { return before + size + after; }

  int64_t size;
  int64_t stride;
  int64_t before = 0;
  int64_t after = 0;
};

/// Pairs of a size and a stride, and of the padding of the innermost of those.
SmallVector<Axis, 4> getAxes(ArrayRef<int64_t> layout, ArrayRef<int64_t> padding = {});

/// A transfer as a design states it, in elements.
struct Transfer {
  Array buffer;
  /// The bytes from the buffer's first element on that it may touch.
  int64_t room;
  int64_t elementBits;
  int64_t offset = 0;
  int64_t length = 0;
  /// Outermost first. The outermost runs on for as long as the length lasts.
  SmallVector<Axis, 4> axes = {};
  /// A further offset, which advances each time that the descriptor runs.
  Axis iteration = {1, 0};
};

/// All of `buffer`, whose memory may be missing.
Transfer transferWhole(const Array &buffer);

struct LockUse {
  bool operator==(const LockUse &) const = default;

  Lock *lock;
  int64_t amount = 1;
  bool isExact = false;
};

struct Descriptor {
  /// Throws unless `channel` can do it, and it stays inside its buffer.
  Descriptor(Operation *op, const Channel &channel, const Transfer &transfer);

  /// Whether writing one over the other would change nothing.
  bool isSameAs(const Descriptor &other) const;
  /// Gives `visit` the words from `first` on, in runs: the byte at which one starts or -1 if it is
  /// padding, the bytes from each word to the next, and their number.
  void forEachRun(int64_t first, int64_t count,
                  function_ref<void(int64_t, int64_t, int64_t)> visit) const;

  Operation *op;
  BufferRef buffer;
  int64_t firstByte = 0;
  /// In words, like the axes, of which there is at least one.
  int64_t length = 0;
  SmallVector<Axis, 4> axes;
  Axis iteration = {1, 0};
  int64_t currentIteration = 0;
  uint32_t padValue = 0;

  /// The hardware has one of each. More stand for the shared lock of a link of 2024.
  SmallVector<LockUse, 1> acquires;
  SmallVector<LockUse, 1> releases;
  /// How often the words are sent between the two.
  int64_t sends = 1;
  std::optional<int64_t> packetId;
  int64_t packetType = 0;
  /// Its number on the tile, once it has one.
  std::optional<int64_t> id;
  /// In its chain.
  std::optional<size_t> next;
};

/// It starts at the first.
struct Chain {
  /// Makes each the next of the one before and, if `isRing`, the first that of the last.
  void link(bool isRing);

  std::vector<Descriptor> descriptors;
  /// The tasks that are queued or running with it.
  int64_t users = 0;
};

} // namespace stepwell::sim::npu

#endif // STEPWELL_SIMULATOR_NPU_DESCRIPTOR_H
