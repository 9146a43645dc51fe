#include "simulator/Npu/Scheduler.h"

#include "llvm/ADT/DenseSet.h"

namespace stepwell::sim::npu {

std::string explainWaits(const Actor &first) {
  constexpr size_t kMostLines = 40;
  std::string text;
  llvm::DenseSet<const Actor *> seen;
  for (llvm::SmallVector<const Actor *> pending = {&first}; !pending.empty();) {
    const Actor *actor = pending.pop_back_val();
    if (!seen.insert(actor).second)
      continue;
    if (seen.size() > kMostLines)
      return text + "\n  and so on";
    Actor::Wait wait = actor->explain();
    bool closesCircle = !wait.causes.empty() && llvm::all_of(wait.causes, [&](const Actor *cause) {
      return seen.contains(cause);
    });
    text += (actor == &first ? "" : "\n  ") + wait.text + (closesCircle ? " (see above)" : "");
    pending.append(wait.causes.rbegin(), wait.causes.rend());
  }
  return text;
}

Scheduler::Scheduler(std::optional<uint64_t> seed) {
  if (seed)
    random.emplace(*seed);
}

/// Jitter reorders neighbours in time. Only an actor that is starved for a whole run, or that
/// stalls for long, lets the others get a whole ring ahead of it.
int64_t Scheduler::stretch(Actor &actor, int64_t cycles) {
  constexpr int64_t kSlownesses[] = {1, 1, 1, 1, 1, 2, 4, 16};
  auto draw = [&](uint64_t below) { return static_cast<int64_t>((*random)() % below); };
  if (actor.slowness == 0)
    actor.slowness = kSlownesses[draw(std::size(kSlownesses))];
  return (cycles + draw(draw(16) == 0 ? 4096 : 16)) * actor.slowness;
}

void Scheduler::wake(Actor &actor, int64_t cycles) {
  if (!std::exchange(actor.isDue, true))
    events.push({now + (random ? stretch(actor, cycles) : cycles), count++, &actor});
}

bool Scheduler::runNext() {
  if (events.empty())
    return false;
  Event event = events.top();
  events.pop();
  now = event.cycle;
  event.actor->isDue = false;
  event.actor->step();
  return true;
}

} // namespace stepwell::sim::npu
