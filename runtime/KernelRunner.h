// Runs CPU kernels one at a time: the runtime's side of `abi::KernelEnv`.

#ifndef STEPWELL_RUNTIME_KERNELRUNNER_H
#define STEPWELL_RUNTIME_KERNELRUNNER_H

#include "runtime/Machine.h"
#include "runtime/ThreadPool.h"

namespace stepwell {

class KernelRunner : private abi::KernelEnv {
public:
  KernelRunner(ThreadPool &pool, ScratchSource &scratchSource, size_t threads,
               const CacheSizes &caches);

  Status run(abi::Kernel kernel, void *const *bindings, const uint64_t *scalars);

  /// The working memory that the last kernel asked for, over all of its workers.
  size_t scratchBytes() const { return sharedBytes + workerBytes; }

private:
  static KernelRunner &from(const abi::KernelEnv *env);
  abi::Status runGrid(const Grid &grid) noexcept;
  void *takeSharedScratch(size_t bytes) noexcept;
  /// Keeps the first error of the running kernel.
  abi::Status record(Status status) noexcept;

  ThreadPool &pool;
  ScratchSource &scratchSource;
  Scratch callerScratch;
  /// One for each request of a kernel; the first `sharedInUse` belong to the running one.
  std::vector<Scratch> shared;
  size_t sharedInUse = 0;
  size_t sharedBytes = 0;
  size_t workerBytes = 0;
  std::atomic<bool> hasFailed = false;
  Status error;
};

} // namespace stepwell

#endif // STEPWELL_RUNTIME_KERNELRUNNER_H
