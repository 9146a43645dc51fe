#include "simulator/Gpu/Races.h"

#include "compiler/Dialect/Sw.h"
#include "simulator/Interpreter/Team.h"

namespace stepwell::sim {

RaceDetector::RaceDetector(const Order &order, const Array &shared)
    : order(order), buffer(shared.buffer), elementBits(shared.element.stride()),
      histories((buffer->size >> unitShift) + 1) {
  buffer->races = this;
}

void RaceDetector::refine(int finer) {
  std::vector<History> split((buffer->size >> finer) + 1);
  for (auto [unit, history] : llvm::enumerate(split))
    history = histories[unit >> (unitShift - finer)];
  histories = std::move(split);
  unitShift = finer;
}

[[noreturn]] static void report(const Order &order, const SharedAccess &earlier,
                                const SharedAccess &later, int64_t unaware, int64_t element) {
  static constexpr std::array kVerbs = {" reads ", " writes ", " updates "};
  auto describe = [&](const SharedAccess &access, ArrayRef<int64_t> threads) {
    std::string agent = describeThreads(threads);
    if (order.isEngine(access.moment.agent))
      agent = "the asynchronous '" + access.op->getName().getStringRef().str() + "' of " + agent;
    return agent + kVerbs[access.kind];
  };
  auto issuers =
      llvm::to_vector(llvm::seq<int64_t>(earlier.thread, earlier.thread + earlier.threads));
  throw Race(Fault::Illegal,
             "race on shared memory: " + describe(earlier, issuers) + "element " +
                 std::to_string(element) + " and " + describe(later, unaware) + "it, with no " +
                 (order.isEngine(earlier.moment.agent)
                      ? "wait between (by the same thread, or by another and then a barrier)"
                      : "barrier between") +
                 "; the first is at " + describeLocation(earlier.op->getLoc()));
}

void RaceDetector::check(const SharedAccess &earlier, const SharedAccess &access,
                         int64_t unit) const {
  if (order.doAllKnow(earlier.moment))
    return;
  for (int64_t thread = access.thread; thread < access.thread + access.threads; ++thread)
    if (!order.knows(thread, earlier.moment))
      report(order, earlier, access, thread, getElement(unit));
}

void RaceDetector::checkProxyFence(const SharedAccess &write, const SharedAccess &read,
                                   int64_t unit) const {
  if (write.op && !order.isEngine(write.moment.agent) &&
      !order.isFencedFor(read.thread, write.moment))
    illegal("race on shared memory: it reads element " + Twine(getElement(unit)) +
            ", which thread " + Twine(write.thread) + " stores at " +
            describeLocation(write.op->getLoc()) +
            " with no proxy fence between that store and the barrier");
}

void RaceDetector::remember(History &history, const SharedAccess &access) const {
  // Where threads only ever meet all at once, any of them races with one of two others if it does
  // with a third.
  int64_t threadsLeft = order.hasMessages || order.isEngine(access.moment.agent) ? INT64_MAX : 2;
  llvm::erase_if(history.others, [&](const SharedAccess &other) {
    if (order.doAllKnow(other.moment))
      return true;
    if (other.kind == access.kind && other.moment.agent == access.moment.agent)
      return true;
    threadsLeft -= other.kind == access.kind && !order.isEngine(other.moment.agent) ? 1 : 0;
    return false;
  });
  if (threadsLeft > 0)
    history.others.push_back(access);
}

void RaceDetector::note(const SharedAccess &access, int64_t firstByte, int64_t bytes) {
  if (int finer = llvm::countr_zero<uint64_t>(firstByte | bytes); finer < unitShift)
    refine(finer);
  // Neighbouring bytes mostly have one past, which many threads then need not check again.
  Moment checked;
  auto checkOnce = [&](const SharedAccess &earlier, int64_t unit) {
    if (earlier.moment != checked)
      check(earlier, access, unit);
    checked = earlier.moment;
  };
  for (int64_t unit = firstByte >> unitShift; unit < (firstByte + bytes) >> unitShift; ++unit) {
    History &history = histories[unit];
    checkOnce(history.write, unit);
    if (access.needsProxyFence && access.kind == SharedAccess::Read)
      checkProxyFence(history.write, access, unit);
    for (const SharedAccess &other : history.others)
      if (other.kind != access.kind)
        checkOnce(other, unit);
    if (access.kind != SharedAccess::Write) {
      remember(history, access);
      continue;
    }
    history.write = access;
    history.others.clear();
  }
}

std::optional<int64_t> RaceDetector::findUnwritten(int64_t firstByte, int64_t bytes) const {
  // An atomic update leaves no write behind, but it does leave defined bits.
  for (int64_t unit = firstByte >> unitShift; unit < (firstByte + bytes) >> unitShift; ++unit)
    if (!histories[unit].write.op && buffer->undefined[unit << unitShift] == 0xFF)
      return getElement(unit);
  return std::nullopt;
}

} // namespace stepwell::sim
