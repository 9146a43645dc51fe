// The services that a module's host code calls.

#include "runtime/Call.h"

#include "runtime/Compare.h"
#include "runtime/ElementType.h"
#include "runtime/HostCpu.h"
#include "runtime/Text.h"

#include <algorithm>

namespace stepwell {
namespace {

/// A check inside a loop can fail without end.
constexpr size_t kMaxReportedMismatches = 20;

template <typename T>
std::span<const T> spanOf(const T *items, int64_t count) {
  return {items, static_cast<size_t>(count)};
}

} // namespace

template <typename Body>
abi::Status Call::enter(abi::Call *call, Body body) noexcept {
  Call &self = from(call);
  if (!self.error.failed())
    self.error = guard([&] { return body(self); });
  return self.error.failed() ? 1 : 0;
}

template <typename Result, typename Body>
Result *Call::enterFor(abi::Call *call, Body body) noexcept {
  Result *result = nullptr;
  return enter(call, [&](Call &self) { return body(self, result); }) == 0 ? result : nullptr;
}

constinit const abi::HostTable Call::kHostTable{
    .slots =
        [](abi::Call *call, int64_t count) {
          return enterFor<int64_t>(call, [&](Call &self, int64_t *&slots) {
            slots = self.recorder.reserveSlots(count);
            return Status();
          });
        },
    .record =
        [](abi::Call *call, const int64_t *list) {
          return enter(call, [&](Call &self) { return self.recorder.record(list); });
        },
    .allocate =
        [](abi::Call *call, int64_t elementType, int64_t rank, const int64_t *shape) {
          return enterFor<abi::Buffer>(call, [&](Call &self, abi::Buffer *&buffer) {
            size_t bytes = 0;
            STEPWELL_TRY(countBytes(elementType, spanOf(shape, rank), bytes));
            return self.stream.allocate(bytes, buffer);
          });
        },
    .release =
        [](abi::Call *call, abi::Buffer *buffer) {
          if (Call &self = from(call); !self.error.failed())
            self.stream.release(buffer);
        },
    .tensorResult =
        [](abi::Call *call, int64_t index, const int64_t *shape) {
          return enterFor<abi::Buffer>(call, [&](Call &self, abi::Buffer *&buffer) {
            return self.frame.tensorResult(index, shape, buffer);
          });
        },
    .scalarResult = [](abi::Call *call, int64_t index,
                       uint64_t bits) { from(call).frame.scalarResult(index, bits); },
    .constants =
        [](abi::Call *call, int64_t segment) {
          return enterFor<abi::Buffer>(call, [&](Call &self, abi::Buffer *&buffer) {
            if (static_cast<size_t>(segment) >= self.module->constantCount())
              return Status(SW_INVALID_MODULE, "the module has no such segment of constants");
            buffer = self.stream.view(self.module->constants(segment));
            return Status();
          });
        },
    .globals =
        [](abi::Call *call) {
          return enterFor<abi::Buffer>(call, [](Call &self, abi::Buffer *&buffer) {
            buffer = self.stream.view(*self.globals);
            return Status();
          });
        },
    .read =
        [](abi::Call *call, const abi::Binding *source, void *target, int64_t bytes) {
          return enter(call, [&](Call &self) { return self.read(*source, target, bytes); });
        },
    .expect =
        [](abi::Call *call, const abi::Expectation *expectation, const abi::TensorRef *actual,
           const abi::TensorRef *expected) {
          return enter(call,
                       [&](Call &self) { return self.expect(*expectation, *actual, *expected); });
        },
    .mismatch =
        [](abi::Call *call, const char *message) {
          enter(call, [&](Call &self) { return self.addMismatch(message); });
        },
};

Status Call::run(const Module &callee, const DeviceBuffer &calleeGlobals,
                 const CallRequest &request) noexcept {
  module = &callee;
  globals = &calleeGlobals;
  mismatchCount = 0;
  recorder.begin(callee.executable());
  stream.begin(request.cancellation);
  DefaultFloatMode floatMode;

  Status status = guard([&] { return execute(request); });

  if (sw_call_statistics *statistics = request.statistics) {
    statistics->operations = recorder.operations;
    statistics->dispatches = recorder.dispatches;
    statistics->peak_bytes = stream.peakBytes();
    statistics->temporary_bytes = stream.temporaryBytes();
    if (statistics->struct_size > offsetof(sw_call_statistics, device_nanoseconds))
      statistics->device_nanoseconds = stream.deviceNanoseconds();
  }
  stream.end();
  frame.end();
  mismatches.clear();
  return status;
}

Status Call::execute(const CallRequest &request) {
  STEPWELL_TRY(checkCancellation(request.cancellation));
  STEPWELL_TRY(frame.begin(*module->signature(request.function), request.inputs, request.inputCount,
                           request.outputs, request.outputCount));
  // Host code takes it that its arguments are there. This waits only if one had to be copied.
  STEPWELL_TRY(stream.flush());
  abi::Status returned = module->function(request.function)(
      &kHostTable, reinterpret_cast<abi::Call *>(this), frame.arguments());
  stream.fence();
  if (returned == 0 && !error.failed() && mismatchCount == 0) [[likely]]
    return frame.deliver();

  // Commands from before a failure still take effect, and their own errors come first, so that the
  // outcome does not depend on when the stream happened to be flushed.
  Status failure = std::move(error);
  STEPWELL_TRY(stream.flush());
  STEPWELL_TRY(std::move(failure));
  if (returned != 0)
    return {SW_PROGRAM_ERROR, "the function failed with status " + std::to_string(returned)};
  if (size_t unreported = mismatchCount - mismatches.size())
    mismatches.push_back("and " + counted(unreported, "more failed check"));
  return {SW_CHECK_FAILED, join(mismatches, "\n")};
}

Status Call::read(const abi::Binding &source, void *target, size_t bytes) {
  STEPWELL_TRY(checkRange(source, bytes));
  return device.read(source.buffer->at(source.byteOffset), target, bytes);
}

Status Call::expect(const abi::Expectation &expectation, const abi::TensorRef &actual,
                    const abi::TensorRef &expected) {
  const ElementTypeInfo *type = findElementType(expectation.elementType);
  std::string place = std::string(expectation.location) + ": ";
  if (!type)
    return {SW_UNSUPPORTED, place + "this check compares a type from a newer Stepwell"};
  std::span<const int64_t> shape = spanOf(actual.shape, expectation.rank);
  std::span<const int64_t> expectedShape = spanOf(expected.shape, expectation.rank);
  if (!std::ranges::equal(shape, expectedShape))
    return addMismatch(place + "the value is " + spellTensor(type->type, shape) +
                       ", but expected " + spellTensor(type->type, expectedShape));

  size_t bytes = 0;
  STEPWELL_TRY(tensorBytes(*type, shape, bytes));
  Memory found;
  Memory wanted;
  STEPWELL_TRY(device.hostAllocator().allocate(bytes, found));
  STEPWELL_TRY(device.hostAllocator().allocate(bytes, wanted));
  STEPWELL_TRY(stream.flush());
  STEPWELL_TRY(read(actual.binding, found->data(), bytes));
  STEPWELL_TRY(read(expected.binding, wanted->data(), bytes));
  std::string difference =
      describeDifference(expectation, shape, {found->data(), bytes}, {wanted->data(), bytes});
  return difference.empty() ? Status() : addMismatch(place + difference);
}

Status Call::addMismatch(std::string message) {
  if (mismatchCount++ < kMaxReportedMismatches)
    mismatches.push_back(std::move(message));
  return {};
}

CallPool::CallPool(Device &device) : device(device) {
  // Each holds scratch, so not all are kept after a burst of callers.
  idle.reserve(std::max<size_t>(16, 2 * device.threads()));
}

Status CallPool::run(const Module &module, const DeviceBuffer &globals,
                     const CallRequest &request) {
  std::unique_ptr<Call> call;
  if (std::scoped_lock lock(mutex); !idle.empty()) {
    call = std::move(idle.back());
    idle.pop_back();
  }
  if (!call)
    call = std::make_unique<Call>(device);
  Status status = call->run(module, globals, request);
  if (std::scoped_lock lock(mutex); idle.size() < idle.capacity())
    idle.push_back(std::move(call));
  return status;
}

} // namespace stepwell
