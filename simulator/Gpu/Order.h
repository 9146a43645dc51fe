// Which of a workgroup's events must come before which, under any schedule.
//
// An agent is a thread, or an engine that works for threads while they go on, as a copy does. Each
// counts its own time. A thread knows of a moment once a wait or a barrier has told it so.

#ifndef STEPWELL_SIMULATOR_GPU_ORDER_H
#define STEPWELL_SIMULATOR_GPU_ORDER_H

#include "llvm/ADT/DenseMap.h"

#include <vector>

namespace stepwell::sim {

/// Everybody knows of time 0.
struct Moment {
  bool operator==(const Moment &) const = default;

  int32_t agent = 0;
  uint32_t time = 0;
};

class Order {
public:
  /// The latest time of each agent, if that is later than the last barrier's.
  using Knowledge = llvm::SmallDenseMap<int32_t, uint32_t>;

  /// The threads are the first agents.
  explicit Order(int64_t threads) : times(threads, 1), known(threads), common(threads) {}

  int32_t addEngine();
  bool isEngine(int32_t agent) const { return agent >= std::ssize(times); }

  Moment now(int64_t thread) const { return {static_cast<int32_t>(thread), times[thread]}; }
  bool doAllKnow(Moment moment) const { return moment.time <= common[moment.agent]; }
  bool knows(int64_t thread, Moment moment) const {
    return doAllKnow(moment) || moment.agent == thread ||
           moment.time <= known[thread].lookup(moment.agent);
  }

  void learn(int64_t thread, Moment moment);
  /// Adds all that `thread` knows and has done to `message`.
  void release(int64_t thread, Knowledge &message);
  void acquire(int64_t thread, const Knowledge &message);
  /// At a barrier of all threads, each learns what any knows.
  void meet();

  /// Hopper's engines reach shared memory by another path, the "async proxy". They see a thread's
  /// store only if that thread has passed a fence after it, and `reader` knows so.
  void fenceProxy(int64_t thread) { proxyFences[thread].push_back(times[thread]++); }
  bool isFencedFor(int64_t reader, Moment store) const;

  /// Whether threads may tell each other things without all meeting.
  bool hasMessages = false;

private:
  std::vector<uint32_t> times;
  std::vector<Knowledge> known;
  std::vector<uint32_t> common;
  llvm::DenseMap<int64_t, std::vector<uint32_t>> proxyFences;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_GPU_ORDER_H
