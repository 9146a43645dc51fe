// Commands that go to a GPU together, and the staging memory that must live until they have run.

#ifndef STEPWELL_RUNTIME_GPU_BATCH_H
#define STEPWELL_RUNTIME_GPU_BATCH_H

#include "runtime/Gpu/MemoryPool.h"

#include <vector>

namespace stepwell::gpu {

/// Used over and over: `begin`, commands, `submit`, `wait`.
class Batch {
public:
  explicit Batch(MemoryPool &stagingPool) : stagingPool(stagingPool) {}
  virtual ~Batch() = default;
  Batch(const Batch &) = delete;
  Batch &operator=(const Batch &) = delete;

  virtual Status begin() = 0;
  virtual bool isEmpty() const = 0;

  /// Memory that the host can see, and that lasts until `releaseStaging`.
  Status takeStaging(size_t bytes, Region &region);
  void releaseStaging() noexcept;

  virtual void barrier() = 0;
  /// The two are as long as each other, and not empty.
  virtual void copy(const Region &source, const Region &target) = 0;

  /// The commands between the first `startClock` and the `stopClock` after it are timed.
  virtual void startClock() = 0;
  virtual void stopClock() = 0;

  /// Does not wait. If it fails, none of the commands is still running.
  virtual Status submit() = 0;
  /// Afterwards the host sees what the commands wrote. Adds the time that they took.
  virtual Status wait(uint64_t &nanoseconds) = 0;

private:
  MemoryPool &stagingPool;
  std::vector<MemoryPool::Allocation> staging;
  /// The rest of the last of those.
  Region freeStaging;
};

} // namespace stepwell::gpu

#endif // STEPWELL_RUNTIME_GPU_BATCH_H
