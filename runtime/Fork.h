// Keeps the runtime's locks and threads usable in the child of a fork().

#ifndef STEPWELL_RUNTIME_FORK_H
#define STEPWELL_RUNTIME_FORK_H

#include <functional>
#include <mutex>

namespace stepwell {

/// While it lives, every fork() in the process does what it was given. Declare it after the
/// members that it touches.
class ForkHook {
public:
  /// `mutex`, if any, is held across the fork, so the child finds it free and what it guards whole.
  /// Whoever holds such a mutex may take only those of older hooks, and makes or destroys no hook.
  /// `inChild`, if any, runs in the child while that has only one thread.
  explicit ForkHook(std::mutex *mutex, std::function<void()> inChild = {});
  ~ForkHook();
  ForkHook(const ForkHook &) = delete;
  ForkHook &operator=(const ForkHook &) = delete;

private:
  static void beforeFork();
  static void afterFork();
  static void afterForkInChild();
  static const int kInstalled;

  std::mutex *mutex;
  std::function<void()> inChild;
  ForkHook *previous = nullptr;
  ForkHook *next = nullptr;
};

} // namespace stepwell

#endif // STEPWELL_RUNTIME_FORK_H
