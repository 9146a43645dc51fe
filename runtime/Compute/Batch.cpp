#include "runtime/Compute/Batch.h"

#include <algorithm>
#include <cstring>

namespace stepwell::compute {

static constexpr size_t kRecordBytes = abi::kPushedWords * sizeof(uint32_t);
static constexpr size_t kBlockBytes = 128 * kRecordBytes;

Status Batch::begin() {
  for (Steps &steps : parts)
    steps.clear();
  part = Before;
  mirrors.clear();
  recordCount = 0;
  if (stream)
    return context.checkUsable();
  return context.use([&] {
    const Api &api = context.api;
    for (Owned *event : {&startEvent, &endEvent})
      STEPWELL_TRY(
          context.create(*event, api.destroyEvent, "create an event", api.createEvent, 0U));
    return context.create(stream, api.destroyStream, "create a stream", api.createStream,
                          kNonBlockingStream);
  });
}

bool Batch::isEmpty() const { return std::ranges::all_of(parts, &Steps::isEmpty); }

Status Batch::takeRecord(void *&address, const uint32_t *&words) {
  size_t block = recordCount * kRecordBytes / kBlockBytes;
  size_t offset = recordCount * kRecordBytes % kBlockBytes;
  if (block == recordBlocks.size()) {
    gpu::MemoryPool::Allocation memory;
    STEPWELL_TRY(devicePool.allocate(kBlockBytes, memory));
    recordBlocks.push_back(std::move(memory));
  }
  if (block == mirrors.size()) {
    gpu::Region mirror;
    STEPWELL_TRY(takeStaging(kBlockBytes, mirror));
    std::memset(mirror.host, 0, kBlockBytes);
    parts[Before].addCopy(mirror, recordBlocks[block]->region);
    parts[After].addCopy(recordBlocks[block]->region, mirror);
    mirrors.push_back(mirror);
  }
  address = addressOf(recordBlocks[block]->region.slice(offset, kRecordBytes));
  words = reinterpret_cast<const uint32_t *>(mirrors[block].host + offset);
  ++recordCount;
  return {};
}

Status Batch::issue() {
  auto mark = [&](const Owned &event) {
    return context.check(context.api.recordEvent(event.get(), stream.get()), "record an event");
  };
  // First, or the time that it takes to make would count as the device's.
  void *graph = graphs.find(parts[Timed], stream.get());
  STEPWELL_TRY(parts[Before].issue(context, stream.get()));
  if (!parts[Timed].isEmpty()) {
    STEPWELL_TRY(mark(startEvent));
    STEPWELL_TRY(
        graph ? context.check(context.api.launchInstance(graph, stream.get()), "launch a graph")
              : parts[Timed].issue(context, stream.get()));
    STEPWELL_TRY(mark(endEvent));
  }
  return parts[After].issue(context, stream.get());
}

Status Batch::submit() {
  if (isEmpty())
    return {};
  Status status = guard([&] { return context.use([&] { return issue(); }); });
  isRunning = !status.failed();
  if (isRunning)
    return {};
  // What was issued before the failure uses memory that is about to be freed.
  Status waited = context.wait(stream.get());
  return std::move(waited.failed() ? waited : status);
}

Status Batch::wait(uint64_t &nanoseconds) {
  if (!std::exchange(isRunning, false))
    return {};
  STEPWELL_TRY(context.wait(stream.get()));
  if (parts[Timed].isEmpty())
    return {};
  float milliseconds = 0;
  STEPWELL_TRY(context.use([&] {
    return context.check(context.api.elapsedTime(&milliseconds, startEvent.get(), endEvent.get()),
                         "read the device's clock");
  }));
  nanoseconds += static_cast<uint64_t>(static_cast<double>(milliseconds) * 1e6);
  return {};
}

} // namespace stepwell::compute
