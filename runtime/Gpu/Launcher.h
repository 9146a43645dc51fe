// Runs a kernel's host function, and passes what it launches on to a driver.

#ifndef STEPWELL_RUNTIME_GPU_LAUNCHER_H
#define STEPWELL_RUNTIME_GPU_LAUNCHER_H

#include "runtime/Gpu/Batch.h"
#include "runtime/Gpu/Kernels.h"

#include <deque>

/// From a binding's first byte to the end of its allocation.
struct stepwell::abi::GpuMemory {
  gpu::Region allocation;
  /// It may lie outside the allocation if the kernel touches nothing there.
  size_t offset = 0;
};

namespace stepwell::gpu {

/// What a command may do to a region.
struct Access {
  Region region;
  bool isWritten = false;
};

/// A grid that is not empty, on buffers that lie inside their allocations.
struct Launch {
  const Kernels &kernels;
  size_t shader;
  uint32_t workgroups;
  std::span<const Access> buffers;
  std::span<const uint32_t> ownWords;
  /// Whether it must wait for an earlier launch of the same kernel.
  bool followsAnother;
};

class Launcher : private abi::LaunchEnv {
public:
  explicit Launcher(MemoryPool &pool);
  virtual ~Launcher() = default;

  virtual Batch &batch() = 0;

  /// Adds the kernel's launches to the batch.
  Status run(const Kernels &executable, size_t kernel, abi::GpuMemory *const *bindings,
             const uint64_t *scalars);
  /// The scratch that the last `run` asked for.
  size_t scratchBytes() const { return kernelScratchBytes; }

  /// Once the batch has run: the first check that failed in it.
  Status checkRecords() const;
  /// Once the batch has run or has been dropped.
  void reset() noexcept;

protected:
  virtual Status launchShader(const Launch &launch) = 0;

  Status takeScratch(size_t bytes, Region &region);
  /// `words` is where the host will find the record of a launch.
  void watchRecord(const abi::Shader &shader, const uint32_t *words) {
    records.push_back({&shader, words});
  }

private:
  struct Record {
    const abi::Shader *shader;
    const uint32_t *words;
  };

  /// Runs a service for the kernel, and keeps the first error.
  template <typename Body>
  static abi::Status enter(const abi::LaunchEnv *env, Body body) noexcept;

  Status checkAndLaunch(size_t shader, int64_t workgroups, const abi::LaunchBuffer *buffers,
                        const uint32_t *ownWords);
  Status addOperand(const abi::LaunchBuffer &buffer);

  MemoryPool &pool;

  // Of the kernel in hand.
  const Kernels *kernels = nullptr;
  Status error;
  bool hasLaunched = false;
  std::deque<abi::GpuMemory> scratchNames;
  size_t kernelScratchBytes = 0;

  /// Of the launch in hand.
  std::vector<Access> operands;

  // Of the batch. The kernel in hand has taken the first `scratchUsed`.
  std::vector<MemoryPool::Allocation> scratchMemory;
  size_t scratchUsed = 0;
  std::vector<Record> records;
};

} // namespace stepwell::gpu

#endif // STEPWELL_RUNTIME_GPU_LAUNCHER_H
