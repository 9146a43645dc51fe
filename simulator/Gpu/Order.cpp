#include "simulator/Gpu/Order.h"

#include <algorithm>

namespace stepwell::sim {

static void raise(uint32_t &time, uint32_t least) { time = std::max(time, least); }

int32_t Order::addEngine() {
  common.push_back(0);
  return static_cast<int32_t>(common.size()) - 1;
}

void Order::learn(int64_t thread, Moment moment) {
  if (!doAllKnow(moment))
    raise(known[thread][moment.agent], moment.time);
}

void Order::release(int64_t thread, Knowledge &message) {
  for (auto [agent, time] : known[thread])
    raise(message[agent], time);
  message[static_cast<int32_t>(thread)] = times[thread]++;
}

void Order::acquire(int64_t thread, const Knowledge &message) {
  for (auto [agent, time] : message)
    learn(thread, {agent, time});
}

bool Order::isFencedFor(int64_t reader, Moment store) const {
  auto fences = proxyFences.find(store.agent);
  if (fences == proxyFences.end())
    return false;
  auto next = std::ranges::lower_bound(fences->second, store.time);
  return next != fences->second.end() && knows(reader, {store.agent, *next});
}

void Order::meet() {
  for (Knowledge &knowledge : known) {
    for (auto [agent, time] : knowledge)
      raise(common[agent], time);
    knowledge.clear();
  }
  for (size_t thread = 0; thread < times.size(); ++thread)
    common[thread] = times[thread]++;
}

} // namespace stepwell::sim
