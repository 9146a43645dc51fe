#include "simulator/Npu/Lock.h"

#include "compiler/Dialect/Sw.h"
#include "simulator/Npu/Design.h"

namespace stepwell::sim::npu {

void refuse(Operation *op, const Twine &message) {
  Fault fault(Fault::Illegal, message.str());
  fault.op = op;
  throw std::move(fault);
}

std::string locate(Operation *op) { return describeLocation(op->getLoc()); }

void Lock::set(int64_t newValue, Operation *op) {
  if (newValue < 0 || newValue > kLargestLockValue)
    refuse(op, name + " on " + tile.describe() + " would have the value " + Twine(newValue) +
                   ", but a lock holds 0 to " + Twine(kLargestLockValue));
  value = newValue;
  for (Actor *waiter : waiters)
    scheduler.wake(*waiter);
  waiters.clear();
}

bool Lock::tryAcquire(int64_t amount, bool isExact, Actor &actor) {
  if (isExact ? value != amount : value < amount) {
    if (!llvm::is_contained(waiters, &actor))
      waiters.push_back(&actor);
    return false;
  }
  if (!isExact)
    set(value - amount, op);
  return true;
}

Actor::Wait Lock::explain(int64_t amount, bool isExact) const {
  return {name + " (" + locate(op) + "): it needs " + (isExact ? "exactly " : "") +
              std::to_string(amount) + " and has " + std::to_string(value) +
              (releasers.empty() ? ", and nothing releases that" : ""),
          llvm::to_vector(releasers)};
}

} // namespace stepwell::sim::npu
