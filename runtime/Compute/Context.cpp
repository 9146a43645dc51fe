#include "runtime/Compute/Context.h"

#include <algorithm>

namespace stepwell::compute {
namespace {

struct Chunk : gpu::Reservation {
  Owned memory;
};

} // namespace

void Releaser::operator()(void *handle) const noexcept {
  if (context->hasForked())
    return;
  const Api &api = context->api;
  if (release == api.free || release == api.freePinned || release == api.unloadModule)
    ++context->releases;
  Context::Current current(*context);
  // It fails only on a lost device, whose objects all go when the process ends.
  release(handle);
}

Context::Current::Current(const Context &context) noexcept : context(context) {
  const Api &api = context.api;
  if (context.primary) {
    result = api.pushContext(context.primary);
    return;
  }
  result = api.currentDevice(&previousDevice);
  if (result == kSuccess && previousDevice != context.adapter.handle)
    result = api.setDevice(context.adapter.handle);
}

Context::Current::~Current() {
  if (result != kSuccess)
    return;
  if (void *popped = nullptr; context.primary)
    context.api.popContext(&popped);
  else if (previousDevice != context.adapter.handle)
    context.api.setDevice(previousDevice);
}

Context::~Context() {
  if (primary && !hasForked())
    api.releaseContext(adapter.handle);
}

Status Context::open() {
  STEPWELL_TRY(checkUsable());
  if (!api.retainContext)
    return {};
  void *retained = nullptr;
  STEPWELL_TRY(check(api.retainContext(&retained, adapter.handle), "open the device"));
  primary = retained;
  return {};
}

Status Context::check(int result, std::string_view action) {
  if (isSticky(result))
    loss = result;
  return library.toStatus(result, action);
}

Status Context::checkUsable() const {
  if (hasForked())
    return {SW_UNSUPPORTED, std::string(library.vendor.title) +
                                " cannot be used after fork(), once the parent has started it"};
  return library.toLoss(loss, "go on");
}

Status Context::wait(void *stream) {
  if (hasForked())
    return checkUsable();
  Current current(*this);
  int result = api.waitForStream(stream);
  // Whatever the error, the work may still be running, so its memory must serve nothing else.
  if (result != kSuccess)
    loss = result;
  return library.toLoss(result, "finish the commands");
}

size_t Context::keptBytes(gpu::MemoryKind kind) const {
  size_t least = MemorySource::keptBytes(kind);
  return kind == gpu::MemoryKind::Device ? std::max(least, adapter.memoryBytes / 8) : least;
}

Status Context::reserve(gpu::MemoryKind kind, size_t bytes, size_t,
                        std::unique_ptr<gpu::Reservation> &reservation) {
  auto chunk = std::make_unique<Chunk>();
  bool isPinned = kind == gpu::MemoryKind::Staging;
  STEPWELL_TRY(use([&] {
    if (isPinned)
      return create(chunk->memory, api.freePinned, "pin host memory for it", api.allocatePinned,
                    bytes, 0U);
    return create(chunk->memory, api.free, "allocate it", api.allocate, bytes);
  }));
  void *start = chunk->memory.get();
  chunk->whole = {start, 0, bytes, isPinned ? static_cast<std::byte *>(start) : nullptr};
  reservation = std::move(chunk);
  return {};
}

} // namespace stepwell::compute
