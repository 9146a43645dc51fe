// Commands are kept as a list, and become a batch when they are submitted: only then may a kernel's
// host function run. A queue has one batch on the device at a time, and starts the next when that
// has been waited for, since a failed check must stop what is behind it.

#include "runtime/Gpu/BatchQueue.h"

#include <algorithm>
#include <cstring>

namespace stepwell::gpu {
namespace {

/// A submission that moves more than this through staging memory is cut into several batches.
constexpr size_t kMaxStagedBytes = size_t{64} << 20;

struct Command {
  enum class Kind { Dispatch, Copy, Upload, Download, Barrier };

  Kind kind;
  /// For the three that move bytes. `host` stands for the region that is left empty.
  Region source;
  Region target;
  std::byte *host = nullptr;
  /// For a dispatch.
  const Kernels *kernels = nullptr;
  size_t kernel = 0;
  size_t firstBinding = 0;
  size_t bindingCount = 0;
  size_t firstScalar = 0;
};

struct CommandList final : CommandBuffer {
  void dispatch(const Executable &executable, size_t kernel,
                std::span<const DeviceAddress> addresses,
                std::span<const uint64_t> values) override {
    Command command{.kind = Command::Kind::Dispatch,
                    .kernels = &static_cast<const Kernels &>(executable),
                    .kernel = kernel,
                    .firstBinding = bindings.size(),
                    .bindingCount = addresses.size(),
                    .firstScalar = scalars.size()};
    for (DeviceAddress address : addresses)
      bindings.push_back({allocationOf(address), address.offset});
    scalars.insert(scalars.end(), values.begin(), values.end());
    add(command);
  }

  void copy(DeviceAddress source, DeviceAddress target, size_t bytes) override {
    if (bytes > 0)
      add({Command::Kind::Copy, regionAt(source, bytes), regionAt(target, bytes)});
  }
  void upload(const void *source, DeviceAddress target, size_t bytes) override {
    auto *host = static_cast<std::byte *>(const_cast<void *>(source));
    if (bytes > 0)
      add({Command::Kind::Upload, {}, regionAt(target, bytes), host});
  }
  void download(DeviceAddress source, void *target, size_t bytes) override {
    if (bytes > 0)
      add({Command::Kind::Download, regionAt(source, bytes), {}, static_cast<std::byte *>(target)});
  }
  void barrier() override { add({Command::Kind::Barrier}); }

  void reset() override {
    commands.clear();
    bindings.clear();
    scalars.clear();
    writersEnd = 0;
  }

  static Region regionAt(DeviceAddress address, size_t bytes) {
    return allocationOf(address).slice(address.offset, bytes);
  }
  void add(const Command &command) {
    commands.push_back(command);
    if (command.kind != Command::Kind::Download && command.kind != Command::Kind::Barrier)
      writersEnd = commands.size();
  }

  std::vector<Command> commands;
  std::vector<abi::GpuMemory> bindings;
  std::vector<uint64_t> scalars;
  /// No command from this one on changes the device's memory.
  size_t writersEnd = 0;
};

class BatchQueue final : public Queue {
public:
  explicit BatchQueue(std::unique_ptr<Launcher> owned)
      : launcher(std::move(owned)), batch(launcher->batch()) {}

  /// The launcher's scratch must not be freed under running work.
  ~BatchQueue() override {
    (void)guard([&] { return batch.wait(nanoseconds); });
  }
  BatchQueue(const BatchQueue &) = delete;
  BatchQueue &operator=(const BatchQueue &) = delete;

  std::unique_ptr<CommandBuffer> createCommandBuffer() override {
    return std::make_unique<CommandList>();
  }

  Event submit(const CommandBuffer &commands, const sw_cancellation *cancellation) override {
    pending.push_back({&static_cast<const CommandList &>(commands), cancellation});
    if (pending.size() == 1)
      start();
    return {finished + pending.size()};
  }

  Status wait(Event event) noexcept override {
    peakScratchBytes = nanoseconds = 0;
    while (finished < event.serial && !pending.empty()) {
      Status status = guard([&] { return finish(); });
      launcher->reset();
      batch.releaseStaging();
      if (status.failed()) {
        finished += pending.size();
        pending.clear();
        return status;
      }
      if (const Submission &first = pending.front(); first.next == first.list->commands.size()) {
        pending.erase(pending.begin());
        ++finished;
      }
      if (!pending.empty())
        start();
    }
    return {};
  }

  size_t scratchBytes() const override { return peakScratchBytes; }
  uint64_t deviceNanoseconds() const override { return nanoseconds; }

private:
  struct Submission {
    const CommandList *list;
    const sw_cancellation *cancellation;
    /// The first command that is in no batch yet, but for `movedBytes` of it.
    size_t next = 0;
    size_t movedBytes = 0;
  };

  /// Bytes for the host to fetch once the batch has run.
  struct Delivery {
    Region source;
    std::byte *target;
  };

  /// Sends the next batch of the first submission. The commands before an error still run.
  void start() noexcept {
    stagedBytes = batchScratchBytes = 0;
    deliveries.clear();
    Status failure;
    Status fatal = guard([&] {
      STEPWELL_TRY(batch.begin());
      failure = guard([&] { return encode(pending.front()); });
      return batch.submit();
    });
    isDropped = fatal.failed();
    startError = std::move(isDropped ? fatal : failure);
  }

  Status finish() {
    Status late = std::move(startError);
    if (isDropped)
      return late;
    STEPWELL_TRY(batch.wait(nanoseconds));
    peakScratchBytes = std::max(peakScratchBytes, batchScratchBytes);
    STEPWELL_TRY(launcher->checkRecords());
    for (const auto &[source, target] : deliveries)
      std::memcpy(target, source.host, source.bytes);
    return late;
  }

  Status encode(Submission &submission) {
    const CommandList &list = *submission.list;
    for (; submission.next < list.commands.size(); ++submission.next) {
      STEPWELL_TRY(checkCancellation(submission.cancellation));
      const Command &command = list.commands[submission.next];
      switch (command.kind) {
      case Command::Kind::Dispatch:
        STEPWELL_TRY(dispatch(list, command));
        break;
      case Command::Kind::Copy:
        batch.startClock();
        batch.copy(command.source, command.target);
        break;
      case Command::Kind::Barrier:
        batch.barrier();
        break;
      case Command::Kind::Upload:
        // It may read what a download has yet to deliver.
        if (!deliveries.empty())
          return {};
        STEPWELL_TRY(upload(command, submission.movedBytes));
        break;
      case Command::Kind::Download:
        STEPWELL_TRY(download(command, submission.next >= list.writersEnd, submission.movedBytes));
        break;
      }
      bool isTransfer = command.host != nullptr;
      if (isTransfer && submission.movedBytes < command.source.bytes + command.target.bytes)
        return {};
      submission.movedBytes = 0;
    }
    return {};
  }

  Status dispatch(const CommandList &list, const Command &command) {
    bindings.clear();
    for (size_t index = 0; index < command.bindingCount; ++index)
      bindings.push_back(
          const_cast<abi::GpuMemory *>(&list.bindings[command.firstBinding + index]));
    batch.startClock();
    STEPWELL_TRY(launcher->run(*command.kernels, command.kernel, bindings.data(),
                               list.scalars.data() + command.firstScalar));
    batchScratchBytes = std::max(batchScratchBytes, launcher->scratchBytes());
    return {};
  }

  /// Staging memory for as much of `bytes` as this batch has room for, which may be nothing.
  Status stage(size_t bytes, Region &staged) {
    bytes = std::min(bytes, kMaxStagedBytes - stagedBytes);
    stagedBytes += bytes;
    return bytes > 0 ? batch.takeStaging(bytes, staged) : Status();
  }

  // These two go on from `moved`, and add to it. They skip the staging memory where the host can
  // see the device's, unless other commands of the batch may need the bytes as they were.

  Status upload(const Command &command, size_t &moved) {
    Region rest = command.target.slice(moved, command.target.bytes - moved);
    Region written;
    if (rest.host && batch.isEmpty()) {
      written = rest;
    } else {
      STEPWELL_TRY(stage(rest.bytes, written));
      if (written.bytes == 0)
        return {};
      batch.copy(written, rest.slice(0, written.bytes));
    }
    std::memcpy(written.host, command.host + moved, written.bytes);
    moved += written.bytes;
    return {};
  }

  Status download(const Command &command, bool isFinal, size_t &moved) {
    if (isFinal)
      batch.stopClock();
    Region rest = command.source.slice(moved, command.source.bytes - moved);
    Region fetched;
    if (rest.host && isFinal) {
      fetched = rest;
    } else {
      STEPWELL_TRY(stage(rest.bytes, fetched));
      if (fetched.bytes == 0)
        return {};
      batch.copy(rest.slice(0, fetched.bytes), fetched);
    }
    deliveries.push_back({fetched, command.host + moved});
    moved += fetched.bytes;
    return {};
  }

  std::unique_ptr<Launcher> launcher;
  Batch &batch;
  /// The first has a batch under way.
  std::vector<Submission> pending;
  /// The serial of the last submission that is no longer pending.
  uint64_t finished = 0;

  // Of that batch.
  Status startError;
  /// Whether it never reached the device.
  bool isDropped = false;
  std::vector<Delivery> deliveries;
  std::vector<abi::GpuMemory *> bindings;
  size_t stagedBytes = 0;
  size_t batchScratchBytes = 0;

  // Of the last `wait`.
  size_t peakScratchBytes = 0;
  uint64_t nanoseconds = 0;
};

} // namespace

std::unique_ptr<Queue> createBatchQueue(std::unique_ptr<Launcher> launcher) {
  return std::make_unique<BatchQueue>(std::move(launcher));
}

} // namespace stepwell::gpu
