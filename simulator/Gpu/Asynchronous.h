// Work that goes on while the threads that started it do, and how they wait for it.
//
// Here it is all done at once. What makes it asynchronous is that its accesses end at a moment of
// an engine, of which a thread knows only after the right wait; see Order.h.

#ifndef STEPWELL_SIMULATOR_GPU_ASYNCHRONOUS_H
#define STEPWELL_SIMULATOR_GPU_ASYNCHRONOUS_H

#include "simulator/Gpu/Bytes.h"
#include "simulator/Gpu/Workgroup.h"

namespace stepwell::sim {

/// Work that each thread commits in groups, and awaits by their number. A run of `width` threads
/// shares an engine. Each `Kind` of work has its own groups.
template <typename Kind, int64_t width = 1>
class CommitGroups {
public:
  explicit CommitGroups(Workgroup &group)
      : group(group), committed(group.threads), firstEngine(group.order.addEngine()) {
    for (int64_t thread = width; thread < group.threads; thread += width)
      group.order.addEngine();
  }

  /// When the group with this number ends. They count from 1.
  Moment getEnd(uint32_t number) const {
    return {firstEngine + static_cast<int32_t>(group.thread() / width), number};
  }
  /// When what the running thread starts now ends.
  Moment getOpenEnd() const { return getEnd(committed[group.thread()] + 1); }
  void commit() { ++committed[group.thread()]; }
  /// Waits for all groups but the newest `pending`.
  void await(int64_t pending) {
    if (int64_t number = committed[group.thread()] - pending; number > 0)
      group.order.learn(group.thread(), getEnd(number));
  }

private:
  Workgroup &group;
  std::vector<uint32_t> committed;
  int32_t firstEngine;
};

/// Those of `cp.async`, and those of TMA's stores.
using CopyGroups = CommitGroups<struct Copies>;
using StoreGroups = CommitGroups<struct Stores>;

/// A `cp.async` of `bytes`, of which only the first `sourceBytes` are read. The rest are zeros.
void copyAsync(const Bytes &source, int64_t from, int64_t sourceBytes, const Bytes &target,
               int64_t to, int64_t bytes);

/// PTX's `mbarrier`.
class PhasedBarrier {
public:
  /// Each takes 8 bytes of shared memory. `find` throws unless the running thread knows of one
  /// there.
  static void initialize(const Bytes &memory, int64_t place, int64_t arrivals);
  static PhasedBarrier &find(const Bytes &memory, int64_t place);

  /// Returns the number of the phase in which it arrived.
  uint32_t arrive(int64_t count = 1, int64_t moreBytes = 0);
  /// Waits while the number of the current phase has this parity.
  void await(int64_t parity);
  /// Whether it need not wait, in which case it has waited.
  bool test(int64_t parity);

  /// When a copy that starts now, and reports to this, ends.
  Moment getOpenEnd() const { return {engine, phase + 1}; }
  void receive(int64_t bytes);

  PhasedBarrier(Workgroup &group, int64_t arrivals);

private:
  void endPhaseIfDone();
  void learnOfLastPhase();

  Workgroup &group;
  Moment initialized;
  int32_t engine;
  int64_t arrivals;
  uint32_t phase = 0;
  int64_t missingArrivals;
  int64_t missingBytes = 0;
  bool hasCountedBytes = false;
  /// What the threads that have arrived knew: in all phases so far, in those that have ended, and
  /// in all of those but the last.
  Order::Knowledge heard;
  Order::Knowledge published;
  Order::Knowledge beforeLast;
};

/// XORs the bits of `place` from 7 up into those from 4 up, within rows of `swizzle` bytes: 32, 64
/// or 128. With 16 it changes nothing.
inline int64_t applySwizzle(int64_t place, int64_t swizzle) {
  return place ^ (place >> 3 & (swizzle - 16));
}

/// A box of a dense tensor, which TMA moves. All dimensions are outermost first.
struct TensorBox {
  /// Starts the copy to shared memory, with zeros for what is outside the tensor.
  void load(const Bytes &tensor, const Bytes &shared, int64_t place, PhasedBarrier &barrier) const;
  /// Copies from shared memory, but for what is outside the tensor.
  void store(const Bytes &shared, int64_t place, const Bytes &tensor, Moment end) const;

  Sizes tensorSizes;
  Sizes position;
  Sizes sizes;
  int64_t elementBytes = 0;
  int64_t swizzle = 16;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_GPU_ASYNCHRONOUS_H
