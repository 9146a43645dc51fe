// Finds races on memory that a workgroup shares: two agents touch a byte, one of them writes it,
// and neither knows of the other's access. It does not matter in which order they run here.

#ifndef STEPWELL_SIMULATOR_GPU_RACES_H
#define STEPWELL_SIMULATOR_GPU_RACES_H

#include "simulator/Gpu/Order.h"
#include "simulator/Interpreter/Array.h"

namespace stepwell::sim {

struct Race : Fault {
  using Fault::Fault;
};

struct SharedAccess {
  enum Kind : uint8_t { Read, Write, Atomic };

  Operation *op = nullptr;
  /// When it is over: an engine's moment, if it is asynchronous.
  Moment moment;
  /// The threads that issue it together. Each must know of the accesses that it follows.
  int16_t thread = 0;
  int16_t threads = 1;
  Kind kind = Read;
  /// See `Order::fenceProxy`.
  bool needsProxyFence = false;
};

/// Watches one buffer for as long as it lives.
class RaceDetector {
public:
  RaceDetector(const Order &order, const Array &shared);
  RaceDetector(const RaceDetector &) = delete;
  RaceDetector &operator=(const RaceDetector &) = delete;
  ~RaceDetector() { buffer->races = nullptr; }

  /// The bytes must be in bounds.
  void note(const SharedAccess &access, int64_t firstByte, int64_t bytes);
  /// The first of these bytes that nothing has written, as an element's number. They must have been
  /// noted.
  std::optional<int64_t> findUnwritten(int64_t firstByte, int64_t bytes) const;

private:
  struct History {
    SharedAccess write;
    /// Those since the write, but for any that a race must involve one of these too.
    SmallVector<SharedAccess, 2> others;
  };

  void refine(int finer);
  void check(const SharedAccess &earlier, const SharedAccess &access, int64_t unit) const;
  void checkProxyFence(const SharedAccess &write, const SharedAccess &read, int64_t unit) const;
  void remember(History &history, const SharedAccess &access) const;
  int64_t getElement(int64_t unit) const { return 8 * (unit << unitShift) / elementBits; }

  const Order &order;
  BufferRef buffer;
  int64_t elementBits;
  /// Each history is that of 2^unitShift bytes, which no access so far has split.
  int unitShift = 4;
  std::vector<History> histories;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_GPU_RACES_H
