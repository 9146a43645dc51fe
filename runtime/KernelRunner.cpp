// The services that a running CPU kernel calls: grids, scratch and failure.

#include "runtime/KernelRunner.h"

#include "runtime/NpuDriver.h"
#include "runtime/Text.h"

#include <algorithm>

namespace stepwell {

KernelRunner &KernelRunner::from(const abi::KernelEnv *env) {
  return static_cast<KernelRunner &>(*const_cast<abi::KernelEnv *>(env));
}

KernelRunner::KernelRunner(ThreadPool &pool, ScratchSource &scratchSource, size_t threads,
                           const CacheSizes &caches)
    : KernelEnv{.workers = static_cast<int64_t>(threads),
                .l1Bytes = caches.l1Bytes,
                .l2Bytes = caches.l2Bytes,
                .l3Bytes = caches.l3Bytes},
      pool(pool), scratchSource(scratchSource) {
  // A negative number of bytes becomes more than any machine has, and is refused as that.
  parallel = [](const KernelEnv *env, abi::Workgroup workgroup, const void *captures, int64_t count,
                int64_t bytes) {
    return from(env).runGrid({workgroup, env, captures, count, static_cast<size_t>(bytes)});
  };
  sharedScratch = [](const KernelEnv *env, int64_t bytes) {
    return from(env).takeSharedScratch(bytes);
  };
  fail = [](const KernelEnv *env, const char *message, const int64_t *values, int64_t count) {
    return from(env).record(guard([&] {
      return Status(SW_PROGRAM_ERROR, fillIn(message, {values, static_cast<size_t>(count)}));
    }));
  };
  runDesign = [](const KernelEnv *env, const char *design, void *const *buffers, int64_t count) {
    Status status =
        guard([&] { return stepwell::runDesign(design, {buffers, static_cast<size_t>(count)}); });
    return status.failed() ? from(env).record(std::move(status)) : 0;
  };
}

Status KernelRunner::run(abi::Kernel kernel, void *const *bindings, const uint64_t *scalars) {
  sharedInUse = sharedBytes = workerBytes = 0;
  abi::Status status = kernel(this, bindings, scalars);
  callerScratch.trim(scratchSource);
  for (size_t index = 0; index < sharedInUse; ++index)
    shared[index].trim(scratchSource);
  if (hasFailed.load(std::memory_order_relaxed)) [[unlikely]] {
    hasFailed = false;
    return std::move(error);
  }
  if (status != 0) [[unlikely]]
    return {SW_PROGRAM_ERROR, "a kernel failed with status " + std::to_string(status)};
  return {};
}

abi::Status KernelRunner::runGrid(const Grid &grid) noexcept {
  if (grid.count <= 0)
    return 0;
  if (Status status = callerScratch.reserve(scratchSource, grid.scratchBytes); status.failed())
    return record(std::move(status));
  workerBytes = std::max(workerBytes, grid.scratchBytes * std::min(grid.count, workers));
  return pool.run(grid, callerScratch.data());
}

void *KernelRunner::takeSharedScratch(size_t bytes) noexcept {
  Status status = guard([&] {
    if (sharedInUse == shared.size())
      shared.emplace_back();
    return shared[sharedInUse].reserve(scratchSource, bytes);
  });
  if (status.failed()) {
    record(std::move(status));
    return nullptr;
  }
  sharedBytes += bytes;
  return shared[sharedInUse++].data();
}

abi::Status KernelRunner::record(Status status) noexcept {
  if (!hasFailed.exchange(true))
    error = std::move(status);
  return 1;
}

} // namespace stepwell
