// Time. Cores, DMA channels and the sequence are actors, which run one at a time, in the order of
// the cycles at which they are due.

#ifndef STEPWELL_SIMULATOR_NPU_SCHEDULER_H
#define STEPWELL_SIMULATOR_NPU_SCHEDULER_H

#include "llvm/ADT/SmallVector.h"

#include <optional>
#include <queue>
#include <random>
#include <string>

namespace stepwell::sim::npu {

class Actor {
public:
  /// One sentence on what an actor waits for, and those who could give it that.
  struct Wait {
    std::string text;
    llvm::SmallVector<const Actor *> causes = {};
  };

  Actor() = default;
  Actor(const Actor &) = delete;
  Actor &operator=(const Actor &) = delete;
  virtual ~Actor() = default;

  /// Goes on as far as it can in this cycle. It may be called when nothing has changed.
  virtual void step() = 0;
  virtual Wait explain() const = 0;

private:
  friend class Scheduler;
  bool isDue = false;
  /// Under a seed, the factor on all of its delays. Zero until that is drawn.
  int64_t slowness = 0;
};

/// A line for `first`, and then one for each actor that it waits for, however indirectly.
std::string explainWaits(const Actor &first);

class Scheduler {
public:
  explicit Scheduler(std::optional<uint64_t> seed);

  /// Makes an actor due in `cycles`, unless it is due already.
  void wake(Actor &actor, int64_t cycles = 0);
  /// Runs the next actor. False if none is due.
  bool runNext();

  int64_t now = 0;

private:
  struct Event {
    auto operator<=>(const Event &other) const {
      return std::pair(cycle, order) <=> std::pair(other.cycle, other.order);
    }

    int64_t cycle;
    uint64_t order;
    Actor *actor;
  };

  int64_t stretch(Actor &actor, int64_t cycles);

  std::priority_queue<Event, std::vector<Event>, std::greater<>> events;
  uint64_t count = 0;
  std::optional<std::mt19937_64> random;
};

} // namespace stepwell::sim::npu

#endif // STEPWELL_SIMULATOR_NPU_SCHEDULER_H
