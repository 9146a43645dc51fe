// Decides when recorded commands run, and when a released buffer's memory can be used again.

#include "runtime/CommandStream.h"

#include <algorithm>
#include <bit>

namespace stepwell {

CommandStream::CommandStream(Device &device)
    : device(device), queue(device.createQueue()), commands(queue->createCommandBuffer()) {}

void CommandStream::begin(const sw_cancellation *callCancellation) {
  cancellation = callCancellation;
  heldBytes = peak = allocatedBytes = peakAllocated = nanoseconds = 0;
}

void CommandStream::end() noexcept {
  if (std::exchange(recorded, 0) > 0)
    commands->reset();
  for (size_t index = 0; index < namesUsed; ++index)
    names[index]->allocation.reset();
  namesUsed = 0;
  released.clear();
  spareNames.clear();
}

abi::Buffer *CommandStream::takeName() {
  if (!spareNames.empty()) {
    abi::Buffer *name = spareNames.back();
    spareNames.pop_back();
    return name;
  }
  if (namesUsed == names.size()) [[unlikely]] {
    if (size_t room = std::bit_ceil(namesUsed + 1); spareNames.capacity() < room) {
      released.reserve(room);
      spareNames.reserve(room);
    }
    names.push_back(std::make_unique<abi::Buffer>());
  }
  return names[namesUsed++].get();
}

abi::Buffer *CommandStream::view(const DeviceBuffer &memory) {
  abi::Buffer *buffer = takeName();
  buffer->handle = memory.handle;
  buffer->bytes = memory.bytes;
  return buffer;
}

/// After a fence, later commands may use what earlier ones have yet to finish with.
abi::Buffer *CommandStream::takeReleased(size_t bytes) {
  auto found = std::ranges::find_if(released, [&](const abi::Buffer *buffer) {
    return buffer->bytes >= bytes && buffer->bytes - bytes <= bytes / 8;
  });
  if (found == released.end())
    return nullptr;
  abi::Buffer *buffer = std::exchange(*found, released.back());
  released.pop_back();
  fence();
  return buffer;
}

Status CommandStream::allocate(size_t bytes, abi::Buffer *&buffer) {
  buffer = takeReleased(bytes);
  if (buffer)
    return {};
  // Waiting frees what was released, so the call never holds dead memory while it takes more.
  if (!released.empty())
    STEPWELL_TRY(flush());
  abi::Buffer *fresh = takeName();
  STEPWELL_TRY(device.allocate(bytes, *fresh));
  addHeldBytes(bytes);
  allocatedBytes += bytes;
  peakAllocated = std::max(peakAllocated, allocatedBytes);
  buffer = fresh;
  return {};
}

void CommandStream::release(abi::Buffer *buffer) noexcept { released.push_back(buffer); }

void CommandStream::addHeldBytes(size_t bytes) {
  heldBytes += bytes;
  peak = std::max(peak, heldBytes);
}

Status CommandStream::flush() noexcept {
  Status status;
  if (std::exchange(recorded, 0) > 0) {
    status = guard([&] { return queue->wait(queue->submit(*commands, cancellation)); });
    commands->reset();
    peak = std::max(peak, heldBytes + queue->scratchBytes());
    nanoseconds += queue->deviceNanoseconds();
  }
  for (abi::Buffer *buffer : released) {
    heldBytes -= buffer->bytes;
    allocatedBytes -= buffer->bytes;
    buffer->allocation.reset();
    spareNames.push_back(buffer);
  }
  released.clear();
  return status;
}

} // namespace stepwell
