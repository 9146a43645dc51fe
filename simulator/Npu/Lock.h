// A tile's counting semaphore.

#ifndef STEPWELL_SIMULATOR_NPU_LOCK_H
#define STEPWELL_SIMULATOR_NPU_LOCK_H

#include "simulator/Interpreter/Fault.h"
#include "simulator/Npu/Scheduler.h"

#include "llvm/ADT/SetVector.h"

namespace stepwell::sim::npu {

struct Tile;

/// Throws a fault of the design.
[[noreturn]] void refuse(Operation *op, const Twine &message);
/// "file:line:column".
std::string locate(Operation *op);

struct Lock {
  /// Any of these may wake its waiters. `op` is blamed if the value leaves its range.
  void set(int64_t newValue, Operation *op);
  void release(int64_t amount, Operation *op) { set(value + amount, op); }
  /// Takes `amount` if there is that much or, if `isExact`, only checks that the value equals it.
  /// Otherwise `actor` is woken at the next change.
  bool tryAcquire(int64_t amount, bool isExact, Actor &actor);
  /// For an actor whose `tryAcquire` has failed. The text follows "waits for ".
  Actor::Wait explain(int64_t amount, bool isExact) const;

  Scheduler &scheduler;
  Tile &tile;
  /// Such as "the lock @full", or "a full object of @in".
  std::string name;
  /// Its own, or its FIFO's.
  Operation *op;
  int64_t value = 0;
  /// All who might ever raise it.
  llvm::SmallSetVector<const Actor *, 2> releasers = {};
  SmallVector<Actor *, 2> waiters = {};
};

} // namespace stepwell::sim::npu

#endif // STEPWELL_SIMULATOR_NPU_LOCK_H
