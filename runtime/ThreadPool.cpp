// The thread pool.
//
// Not pthreadpool or OpenMP: both make a caller wait for every thread to wake and check in, and
// neither works after fork(); pthreadpool also runs one caller's grid at a time, and either would
// be a run-time dependency. Futexes are called directly because `std::atomic::wait` spins by its
// own rules and keeps process-wide counts of waiters, which a fork leaves wrong.

#include "runtime/ThreadPool.h"

#include "runtime/HostCpu.h"
#include "runtime/Machine.h"

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <csignal>
#include <span>

namespace stepwell {
namespace {

constexpr uint32_t kOpen = 1;
constexpr uint32_t kCallerAsleep = 2;
constexpr uint32_t kMember = 4;

/// Callers beyond this many at once run their grids alone; the helpers are spread thin by then.
constexpr size_t kMaxSlots = 16;

/// Long enough to bridge the gap between two kernels or two calls, and several times what it costs
/// to sleep and wake.
constexpr std::chrono::microseconds kSpinTime{150};

void sleepWhile(std::atomic<uint32_t> &word, uint32_t value) {
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, nullptr, nullptr, 0);
}

void wake(std::atomic<uint32_t> &word, int threads) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, threads, nullptr, nullptr, 0);
}

} // namespace

ThreadPool::ThreadPool(size_t threads, ScratchSource &scratchSource)
    : scratchSource(scratchSource), isOversubscribed(threads > allowedCpus().size()),
      slots(std::min(threads, kMaxSlots)), helpers(threads - 1) {
  startHelpers();
}

ThreadPool::~ThreadPool() {
  isStopping = true;
  ++epoch;
  wake(epoch, INT_MAX);
  for (size_t index = 0; index < startedHelpers; ++index)
    pthread_join(helpers[index].thread, nullptr);
}

void ThreadPool::startHelpers() {
  std::scoped_lock lock(startMutex);
  if (isStarted)
    return;
  // The host's signals are for the host's threads. Faults stay, for its crash handler to report.
  sigset_t blocked;
  sigset_t previous;
  sigfillset(&blocked);
  for (int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGPROF})
    sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, &previous);
  auto entry = [](void *argument) -> void * {
    auto &helper = *static_cast<Helper *>(argument);
    helper.pool->serve(helper);
    return nullptr;
  };
  for (Helper &helper : helpers) {
    helper.pool = this;
    helper.worker = static_cast<int64_t>(startedHelpers) + 1;
    if (pthread_create(&helper.thread, nullptr, entry, &helper) != 0)
      break;
    ++startedHelpers;
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  isStarted = true;
}

/// In the child of a fork, where neither the helpers nor the other callers exist.
void ThreadPool::forgetHelpers() {
  startedHelpers = 0;
  isStarted = false;
  sleepers = 0;
  for (Slot &slot : slots) {
    slot.gate = 0;
    slot.isTaken = false;
  }
}

template <typename Condition>
bool ThreadPool::spinUntil(Condition condition) const {
  using Clock = std::chrono::steady_clock;
  Clock::time_point deadline;
  for (bool isFirstRound = true;; isFirstRound = false) {
    for (int turn = 0; turn < 64; ++turn) {
      if (condition())
        return true;
      relaxCpu();
    }
    if (isFirstRound)
      deadline = Clock::now() + kSpinTime;
    else if (Clock::now() > deadline)
      return false;
    if (isOversubscribed)
      sched_yield();
  }
}

void ThreadPool::work(Slot &slot, int64_t worker, void *scratch) {
  // A copy, since other threads keep taking the slot's cache line away.
  const Grid grid = slot.grid;
  std::span ranges(slot.ranges.data(), slot.rangeCount);
  for (size_t step = 0; step < ranges.size(); ++step) {
    Range &range = ranges[(worker + step) % ranges.size()];
    while (range.next.load(std::memory_order_relaxed) < range.end) {
      uint64_t index = range.next.fetch_add(1, std::memory_order_relaxed);
      if (index >= range.end)
        break;
      if (abi::Status status = grid.workgroup(grid.env, grid.captures, static_cast<int64_t>(index),
                                              worker, scratch)) {
        slot.status.store(status, std::memory_order_relaxed);
        for (Range &each : ranges)
          each.next.store(each.end, std::memory_order_relaxed);
      }
    }
  }
  slot.gate.fetch_and(~kOpen);
}

//===--- The caller's side --------------------------------------------------------------------===//

abi::Status ThreadPool::run(const Grid &grid, void *scratch) noexcept {
  Slot *slot = grid.count > 1 && !helpers.empty() ? takeSlot() : nullptr;
  if (!slot) {
    for (int64_t index = 0; index < grid.count; ++index)
      if (abi::Status status = grid.workgroup(grid.env, grid.captures, index, 0, scratch))
        return status;
    return 0;
  }
  slot->grid = grid;
  auto count = static_cast<uint64_t>(grid.count);
  slot->rangeCount = std::min({count, helpers.size() + 1, kMaxRanges});
  uint64_t end = 0;
  for (size_t i = 0; i < slot->rangeCount; ++i) {
    slot->ranges[i].next.store(end, std::memory_order_relaxed);
    slot->ranges[i].end = end += (count - end) / (slot->rangeCount - i);
  }
  slot->status.store(0, std::memory_order_relaxed);
  slot->gate.fetch_or(kOpen);
  announce(*slot);
  work(*slot, 0, scratch);
  awaitMembers(*slot);
  abi::Status status = slot->status.load(std::memory_order_relaxed);
  slot->isTaken.store(false, std::memory_order_release);
  return status;
}

ThreadPool::Slot *ThreadPool::takeSlot() {
  if (!isStarted.load(std::memory_order_acquire)) [[unlikely]]
    startHelpers();
  for (Slot &slot : slots)
    if (!slot.isTaken.exchange(true, std::memory_order_acquire))
      return &slot;
  return nullptr;
}

void ThreadPool::announce(const Slot &slot) {
  // A helper counts itself asleep before the kernel compares the epoch for it, so either it sees
  // this change or it is counted here.
  ++epoch;
  int64_t asleep = sleepers.load();
  if (asleep == 0)
    return;
  auto started = static_cast<int64_t>(startedHelpers);
  int64_t wanted = std::min(slot.grid.count - 1, started);
  // Helpers that are awake are on their way, unless another grid has them.
  if (std::ranges::count_if(slots, [](const Slot &each) { return each.isTaken.load(); }) == 1)
    wanted -= started - asleep;
  if (wanted > 0)
    wake(epoch, static_cast<int>(wanted));
}

void ThreadPool::awaitMembers(Slot &slot) const {
  if (spinUntil([&] { return slot.gate.load(std::memory_order_acquire) < kMember; }))
    return;
  for (uint32_t gate; (gate = slot.gate.fetch_or(kCallerAsleep)) >= kMember;)
    sleepWhile(slot.gate, gate | kCallerAsleep);
  slot.gate.fetch_and(~kCallerAsleep);
}

//===--- A helper's side ----------------------------------------------------------------------===//

void ThreadPool::serve(Helper &helper) {
  pthread_setname_np(pthread_self(), "stepwell");
  DefaultFloatMode floatMode;
  for (uint32_t seen = epoch.load(); !isStopping; seen = epoch.load()) {
    // Each helper starts at a different slot, which shares them out among callers.
    for (size_t step = 0; step < slots.size(); ++step)
      visit(slots[(helper.worker + step) % slots.size()], helper);
    if (spinUntil([&] { return epoch.load(std::memory_order_relaxed) != seen; }))
      continue;
    ++sleepers;
    while (epoch.load() == seen)
      sleepWhile(epoch, seen);
    --sleepers;
  }
}

void ThreadPool::visit(Slot &slot, Helper &helper) {
  if (!(slot.gate.load(std::memory_order_relaxed) & kOpen))
    return;
  // Scratch comes before any index is claimed: every one that is handed out must run.
  if ((slot.gate.fetch_add(kMember) & kOpen) &&
      !helper.scratch.reserve(scratchSource, slot.grid.scratchBytes).failed()) {
    work(slot, helper.worker, helper.scratch.data());
    helper.scratch.trim(scratchSource);
  }
  if (slot.gate.fetch_sub(kMember) == (kMember | kCallerAsleep))
    wake(slot.gate, 1);
}

} // namespace stepwell
