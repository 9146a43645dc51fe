// The commands of one batch, on a stream of their queue's own.

#ifndef STEPWELL_RUNTIME_COMPUTE_BATCH_H
#define STEPWELL_RUNTIME_COMPUTE_BATCH_H

#include "runtime/Compute/GraphCache.h"
#include "runtime/Gpu/Batch.h"

namespace stepwell::compute {

/// Nothing reaches the stream before `submit`, so kernels' host functions are never timed.
class Batch final : public gpu::Batch {
public:
  Batch(Context &context, gpu::MemoryPool &devicePool, gpu::MemoryPool &stagingPool)
      : gpu::Batch(stagingPool), context(context), devicePool(devicePool), graphs(context) {}

  Status begin() override;
  bool isEmpty() const override;

  /// A stream keeps its work in order.
  void barrier() override {}
  void copy(const gpu::Region &source, const gpu::Region &target) override {
    parts[part].addCopy(source, target);
  }
  void launch(const Function &function, uint32_t workgroups, std::span<const std::byte> values) {
    parts[part].addLaunch(function, workgroups, values);
  }
  /// A record of zeros on the device, and where the host finds it once the batch has run.
  Status takeRecord(void *&address, const uint32_t *&words);

  void startClock() override { part = part == Before ? Timed : part; }
  void stopClock() override { part = part == Timed ? After : part; }

  Status submit() override;
  Status wait(uint64_t &nanoseconds) override;

private:
  enum Part { Before, Timed, After };

  Status issue();

  Context &context;
  gpu::MemoryPool &devicePool;
  Owned stream;
  Owned startEvent;
  Owned endEvent;
  GraphCache graphs;
  bool isRunning = false;

  Steps parts[After + 1];
  Part part = Before;

  /// Records are on the device, since not every bus carries atomics to the host's memory. The
  /// blocks stay from batch to batch, so that equal launches get equal parameters.
  std::vector<gpu::MemoryPool::Allocation> recordBlocks;
  /// In staging memory, for each block in use.
  std::vector<gpu::Region> mirrors;
  size_t recordCount = 0;
};

} // namespace stepwell::compute

#endif // STEPWELL_RUNTIME_COMPUTE_BATCH_H
