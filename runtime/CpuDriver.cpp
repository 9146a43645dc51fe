// The CPU as a device. Its memory is the host's, and its queues have no thread of their own: the
// thread that waits for an event runs the work, because handing a small call to another thread
// would cost more than the call.

#include "runtime/CpuDriver.h"

#include "runtime/HostCpu.h"
#include "runtime/KernelRunner.h"
#include "runtime/Text.h"

#include <algorithm>
#include <cstring>

namespace stepwell {
namespace {

std::byte *pointerTo(DeviceAddress address) {
  return static_cast<std::byte *>(address.buffer) + address.offset;
}

/// A kernel that copies `scalars[0]` bytes from binding 0 to binding 1. One core cannot use all of
/// the memory's bandwidth.
abi::Status copyKernel(const abi::KernelEnv *env, void *const *bindings, const uint64_t *scalars) {
  static constexpr size_t kChunkBytes = size_t{1} << 20;
  struct Copy {
    const char *source;
    char *target;
    size_t bytes;
  };
  Copy whole{static_cast<char *>(bindings[0]), static_cast<char *>(bindings[1]), scalars[0]};
  if (env->workers == 1 || whole.bytes <= kChunkBytes) {
    std::memcpy(whole.target, whole.source, whole.bytes);
    return 0;
  }
  auto copyChunk = [](const abi::KernelEnv *, const void *captures, int64_t index, int64_t,
                      void *) -> abi::Status {
    const auto &copy = *static_cast<const Copy *>(captures);
    size_t start = index * kChunkBytes;
    std::memcpy(copy.target + start, copy.source + start,
                std::min(kChunkBytes, copy.bytes - start));
    return 0;
  };
  return env->parallel(env, copyChunk, &whole, roundUp(whole.bytes, kChunkBytes) / kChunkBytes, 0);
}

struct CpuExecutable final : Executable {
  const abi::Kernel *kernels = nullptr;
};

/// Its vectors keep their capacity, so a call that repeats allocates nothing.
struct CpuCommandBuffer final : CommandBuffer {
  struct Command {
    abi::Kernel kernel;
    size_t firstBinding;
    size_t firstScalar;
  };

  void dispatch(const Executable &executable, size_t kernel,
                std::span<const DeviceAddress> addresses,
                std::span<const uint64_t> values) override {
    Command command{static_cast<const CpuExecutable &>(executable).kernels[kernel], bindings.size(),
                    scalars.size()};
    for (DeviceAddress address : addresses)
      bindings.push_back(pointerTo(address));
    for (uint64_t value : values)
      scalars.push_back(value);
    commands.push_back(command);
  }

  void copy(DeviceAddress source, DeviceAddress target, size_t bytes) override {
    if (bytes == 0)
      return;
    Command command{copyKernel, bindings.size(), scalars.size()};
    bindings.push_back(pointerTo(source));
    bindings.push_back(pointerTo(target));
    scalars.push_back(bytes);
    commands.push_back(command);
  }

  void upload(const void *source, DeviceAddress target, size_t bytes) override {
    copy({const_cast<void *>(source)}, target, bytes);
  }
  void download(DeviceAddress source, void *target, size_t bytes) override {
    copy(source, {target}, bytes);
  }
  /// Commands run one after another as it is.
  void barrier() override {}

  void reset() override {
    commands.clear();
    bindings.clear();
    scalars.clear();
  }

  std::vector<Command> commands;
  std::vector<void *> bindings;
  std::vector<uint64_t> scalars;
};

class CpuQueue final : public Queue {
public:
  CpuQueue(ThreadPool &pool, ScratchSource &scratch, size_t threads, const CacheSizes &caches)
      : runner(pool, scratch, threads, caches) {}

  std::unique_ptr<CommandBuffer> createCommandBuffer() override {
    return std::make_unique<CpuCommandBuffer>();
  }

  Event submit(const CommandBuffer &commands, const sw_cancellation *cancellation) override {
    pending.push_back({&static_cast<const CpuCommandBuffer &>(commands), cancellation});
    return {finished + pending.size()};
  }

  Status wait(Event event) noexcept override {
    peakScratchBytes = 0;
    size_t count = event.serial > finished ? event.serial - finished : 0;
    Status status = guard([&] {
      for (size_t index = 0; index < count; ++index)
        STEPWELL_TRY(run(pending[index]));
      return Status();
    });
    if (status.failed())
      count = pending.size();
    pending.erase(pending.begin(), pending.begin() + static_cast<ptrdiff_t>(count));
    finished += count;
    return status;
  }

  size_t scratchBytes() const override { return peakScratchBytes; }

private:
  struct Submission {
    const CpuCommandBuffer *buffer;
    const sw_cancellation *cancellation;
  };

  Status run(const Submission &submission) {
    const CpuCommandBuffer &buffer = *submission.buffer;
    for (const CpuCommandBuffer::Command &command : buffer.commands) {
      STEPWELL_TRY(checkCancellation(submission.cancellation));
      STEPWELL_TRY(runner.run(command.kernel, buffer.bindings.data() + command.firstBinding,
                              buffer.scalars.data() + command.firstScalar));
      peakScratchBytes = std::max(peakScratchBytes, runner.scratchBytes());
    }
    return {};
  }

  KernelRunner runner;
  std::vector<Submission> pending;
  /// The serial of the last submission that is no longer pending.
  uint64_t finished = 0;
  size_t peakScratchBytes = 0;
};

class CpuDevice final : public Device {
public:
  CpuDevice(std::string_view name, size_t threads)
      : name(name), threadCount(threads), caches(cacheSizes(allowedCpus(), threads)),
        allocator(std::make_shared<Allocator>(usableMemoryBytes())), scratch(*allocator),
        pool(threads, scratch) {}

  std::string_view kind() const override { return name; }
  size_t threads() const override { return threadCount; }
  Allocator &hostAllocator() override { return *allocator; }

  std::string findLacking(std::span<const std::string> features) const override {
    std::vector<std::string> lacking;
    for (const std::string &feature : features)
      if (!hostHasFeature(feature))
        lacking.push_back(feature);
    return lacking.empty() ? "" : join(lacking) + ", which this CPU lacks";
  }

  Status allocate(size_t bytes, DeviceBuffer &buffer) override {
    Memory memory;
    STEPWELL_TRY(allocator->allocate(bytes, memory));
    buffer.handle = memory->data();
    buffer.bytes = bytes;
    buffer.allocation = {memory.release(), {this}};
    return {};
  }

  std::optional<DeviceBuffer> borrow(const void *data, size_t bytes) override {
    // Generated code may take it that no binding is null.
    alignas(kBufferAlignment) static std::byte nothing[kBufferAlignment];
    return DeviceBuffer{bytes == 0 ? nothing : const_cast<void *>(data), bytes};
  }

  Status read(DeviceAddress source, void *target, size_t bytes) override {
    std::memcpy(target, pointerTo(source), bytes);
    return {};
  }

  Status load(const ModuleVariant &, const SharedObject &hostCode,
              std::unique_ptr<Executable> &executable) override {
    auto loaded = std::make_unique<CpuExecutable>();
    loaded->kernels = static_cast<const abi::Kernel *>(hostCode.symbol(abi::kKernelsSymbol));
    if (!loaded->kernels)
      return {SW_INVALID_MODULE, "the module's machine code has no table of kernels"};
    executable = std::move(loaded);
    return {};
  }

  std::unique_ptr<Queue> createQueue() override {
    return std::make_unique<CpuQueue>(pool, scratch, threadCount, caches);
  }

private:
  void deallocate(void *allocation) noexcept override {
    Block::Recycle()(static_cast<Block *>(allocation));
  }

  std::string_view name;
  size_t threadCount;
  CacheSizes caches;
  std::shared_ptr<Allocator> allocator;
  ScratchSource scratch;
  ThreadPool pool;
};

size_t defaultThreads() { return std::min<size_t>(usableCpuCount(), SW_MAX_THREADS); }

std::string describeCpu() {
  std::vector<std::string> parts;
  if (std::string model = cpuModelName(); !model.empty())
    parts.push_back(model);
  parts.push_back(counted(defaultThreads(), "thread"));
  parts.emplace_back(kHostArchitecture);
  for (const CpuFeature &feature : kCpuFeatures)
    if (hostHasFeature(feature.name))
      parts.back().append(" +").append(feature.name);
  return join(parts);
}

std::span<const sw_device_info> listCpus() noexcept {
  static constinit std::once_flag described;
  static char description[512] = "this machine's CPU";
  static constexpr sw_device_info kInfo{"cpu", description};
  std::call_once(described, [] {
    // Without the memory for more, the plain description will do.
    (void)guard([] {
      description[describeCpu().copy(description, sizeof description - 1)] = '\0';
      return Status();
    });
  });
  return {&kInfo, 1};
}

Status openCpu(size_t index, const sw_device_options &options, std::unique_ptr<Device> &device) {
  if (index > 0)
    return {SW_NOT_FOUND, "all of this machine's CPUs are the one device 'cpu'"};
  device = createCpuDevice(kCpuDriver.name, options);
  return {};
}

} // namespace

std::unique_ptr<Device> createCpuDevice(std::string_view kind, const sw_device_options &options) {
  return std::make_unique<CpuDevice>(kind, options.threads ? options.threads : defaultThreads());
}

constinit const Driver kCpuDriver{"cpu", listCpus, openCpu};

} // namespace stepwell
