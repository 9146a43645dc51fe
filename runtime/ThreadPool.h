// Runs grids of workgroups on the calling thread and on helper threads.

#ifndef STEPWELL_RUNTIME_THREADPOOL_H
#define STEPWELL_RUNTIME_THREADPOOL_H

#include "runtime/Abi.h"
#include "runtime/Fork.h"
#include "runtime/Scratch.h"

#include <pthread.h>

#include <array>
#include <atomic>
#include <mutex>
#include <vector>

namespace stepwell {

struct Grid {
  abi::Workgroup workgroup;
  const abi::KernelEnv *env;
  const void *captures;
  int64_t count;
  size_t scratchBytes;
};

/// A caller opens its grid, starts on it at once, and is joined by whichever helpers arrive in
/// time. So no grid ever depends on a helper: not on one that sleeps, is busy with another caller's
/// grid, has no memory for its scratch, or could not be started.
class ThreadPool {
public:
  /// Starts `threads - 1` helpers, which inherit this thread's affinity.
  ThreadPool(size_t threads, ScratchSource &scratchSource);
  ~ThreadPool();

  /// Runs the grid and waits. The caller is worker 0, and brings that worker's scratch. After a
  /// workgroup fails, no more are handed out, and its status is returned. Safe from any thread.
  abi::Status run(const Grid &grid, void *scratch) noexcept;

  /// Helpers that have stopped spinning and are left to the kernel.
  size_t sleepingHelpers() const { return sleepers.load(); }

private:
  /// Intel's prefetcher fetches cache lines in pairs, and some Arm cores have lines this long.
  static constexpr size_t kLineBytes = 128;

  /// Each worker starts on its own range of a grid, and only then helps with the others. So from
  /// kernel to kernel it meets the same part of a tensor, which its own cache still holds.
  struct alignas(kLineBytes) Range {
    std::atomic<uint64_t> next = 0;
    uint64_t end = 0;
  };
  /// More workers share them, which bounds the search for what is left.
  static constexpr size_t kMaxRanges = 32;

  /// Where one caller's grid is offered. All but its range reaches a helper in one cache line.
  struct alignas(kLineBytes) Slot {
    /// `kOpen`, `kCallerAsleep`, and a `kMember` for each helper inside. `grid` does not change
    /// while a helper that entered an open gate is inside.
    std::atomic<uint32_t> gate = 0;
    std::atomic<abi::Status> status = 0;
    size_t rangeCount = 0;
    Grid grid{};
    std::atomic<bool> isTaken = false;
    std::array<Range, kMaxRanges> ranges;
  };

  struct alignas(kLineBytes) Helper {
    ThreadPool *pool = nullptr;
    int64_t worker = 0;
    pthread_t thread{};
    Scratch scratch;
  };

  void startHelpers();
  void forgetHelpers();
  Slot *takeSlot();
  void announce(const Slot &slot);
  void awaitMembers(Slot &slot) const;
  static void work(Slot &slot, int64_t worker, void *scratch);

  void serve(Helper &helper);
  void visit(Slot &slot, Helper &helper);
  template <typename Condition>
  bool spinUntil(Condition condition) const;

  ScratchSource &scratchSource;
  /// With more threads than CPUs, one that spins may be keeping the one it waits for off the CPU.
  const bool isOversubscribed;
  std::vector<Slot> slots;
  std::vector<Helper> helpers;
  /// The helpers that are running: the first so many.
  size_t startedHelpers = 0;
  std::atomic<bool> isStarted = false;
  std::atomic<bool> isStopping = false;

  /// Changes whenever a grid opens. Idle helpers spin, and then sleep, on it.
  alignas(kLineBytes) std::atomic<uint32_t> epoch = 0;
  std::atomic<uint32_t> sleepers = 0;

  alignas(kLineBytes) std::mutex startMutex;
  ForkHook forkHook{&startMutex, [this] { forgetHelpers(); }};
};

} // namespace stepwell

#endif // STEPWELL_RUNTIME_THREADPOOL_H
