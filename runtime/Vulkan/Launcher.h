// Runs a kernel's host function, and turns what it launches into commands.

#ifndef STEPWELL_RUNTIME_VULKAN_LAUNCHER_H
#define STEPWELL_RUNTIME_VULKAN_LAUNCHER_H

#include "runtime/Vulkan/Batch.h"

/// From a binding's first byte to the end of its allocation.
struct stepwell::abi::GpuMemory {
  vulkan::Region allocation;
  /// It may lie outside the allocation if the kernel touches nothing there.
  size_t offset = 0;
};

namespace stepwell::vulkan {

class Launcher : private abi::LaunchEnv {
public:
  Launcher(const Adapter &adapter, MemoryPool &pool, Batch &batch);

  /// Adds the kernel's launches to the batch.
  Status run(const Pipelines &executable, size_t kernel, abi::GpuMemory *const *bindings,
             const uint64_t *scalars);
  /// The scratch that the last `run` asked for.
  size_t scratchBytes() const { return kernelScratchBytes; }

  /// Once the batch has run: the first check that failed in it.
  Status checkRecords() const;
  /// Once the batch has run or has been dropped.
  void reset() noexcept;

private:
  /// A buffer of the launch in hand.
  struct Operand : Access {
    /// Where the shader finds it: `region`, or a copy of that.
    Region bound;
  };
  struct Record {
    const abi::Shader *shader;
    const uint32_t *words;
  };

  /// Runs a service for the kernel, and keeps the first error.
  template <typename Body>
  static abi::Status enter(const abi::LaunchEnv *env, Body body) noexcept;

  Status launchShader(size_t shader, int64_t workgroups, const abi::LaunchBuffer *buffers,
                      const uint32_t *ownWords);
  Status addOperand(const abi::LaunchBuffer &buffer);
  std::optional<Region> cover(std::span<const Operand> group) const;
  Status gather(std::span<Operand> group);
  Status bind(std::span<Operand> group);
  Status addRecord(const abi::Shader &shader);
  Status takeScratch(size_t bytes, Region &region);

  const Adapter &adapter;
  MemoryPool &pool;
  Batch &batch;

  // Of the kernel in hand.
  const Pipelines *pipelines = nullptr;
  Status error;
  bool hasLaunched = false;
  std::deque<abi::GpuMemory> scratchNames;
  size_t kernelScratchBytes = 0;

  // Of the launch in hand.
  std::vector<Operand> operands;
  std::vector<Access> descriptors;
  std::vector<uint32_t> words;

  // Of the batch. The kernel in hand has taken the first `scratchUsed`.
  std::vector<MemoryPool::Allocation> scratchMemory;
  size_t scratchUsed = 0;
  std::vector<Record> records;
};

} // namespace stepwell::vulkan

#endif // STEPWELL_RUNTIME_VULKAN_LAUNCHER_H
