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

DeviceAddress addressOf(const abi::Binding &binding) {
  return binding.buffer->at(binding.byteOffset);
}

Status checkRange(const abi::Binding &binding, size_t bytes) {
  size_t size = binding.buffer->bytes;
  if (bytes == 0 || (bytes <= size && static_cast<size_t>(binding.byteOffset) <= size - bytes))
    return {};
  return {SW_PROGRAM_ERROR, "the program reaches for " + counted(bytes, "byte") + " at offset " +
                                std::to_string(binding.byteOffset) + " of a buffer of " +
                                std::to_string(size)};
}

} // namespace

template <typename Body>
abi::Status Call::enter(abi::Call *call, Body body) noexcept {
  Call &self = from(call);
  if (!self.error.failed())
    self.error = guard([&] { return body(self); });
  return self.error.failed() ? 1 : 0;
}

template <typename Body>
abi::Buffer *Call::enterForBuffer(abi::Call *call, Body body) noexcept {
  abi::Buffer *buffer = nullptr;
  return enter(call, [&](Call &self) { return body(self, buffer); }) == 0 ? buffer : nullptr;
}

constinit const abi::HostTable Call::kHostTable{
    .allocate =
        [](abi::Call *call, int64_t elementBytes, int64_t rank, const int64_t *shape) {
          return enterForBuffer(call, [&](Call &self, abi::Buffer *&buffer) {
            return self.allocate(elementBytes, spanOf(shape, rank), buffer);
          });
        },
    .release = [](abi::Call *call, abi::Buffer *buffer) { from(call).stream.release(buffer); },
    .tensorResult =
        [](abi::Call *call, int64_t index, const int64_t *shape) {
          return enterForBuffer(call, [&](Call &self, abi::Buffer *&buffer) {
            return self.frame.tensorResult(index, shape, buffer);
          });
        },
    .scalarResult = [](abi::Call *call, int64_t index,
                       uint64_t bits) { from(call).frame.scalarResult(index, bits); },
    .constants =
        [](abi::Call *call, int64_t segment) {
          return enterForBuffer(call, [&](Call &self, abi::Buffer *&buffer) {
            return self.nameOnce(self.module->constants(segment), self.constantsNames[segment],
                                 buffer);
          });
        },
    .globals =
        [](abi::Call *call) {
          return enterForBuffer(call, [](Call &self, abi::Buffer *&buffer) {
            return self.nameOnce(*self.globals, self.globalsName, buffer);
          });
        },
    .dispatch =
        [](abi::Call *call, int64_t kernel, const abi::Binding *bindings, int64_t bindingCount,
           const uint64_t *scalars, int64_t scalarCount, int64_t operations) {
          return enter(call, [&](Call &self) {
            return self.dispatch(kernel, spanOf(bindings, bindingCount),
                                 spanOf(scalars, scalarCount), operations);
          });
        },
    .copy =
        [](abi::Call *call, const abi::Binding *source, const abi::Binding *target, int64_t bytes) {
          return enter(call, [&](Call &self) {
            STEPWELL_TRY(checkRange(*source, bytes));
            STEPWELL_TRY(checkRange(*target, bytes));
            return self.stream.record([&](CommandBuffer &commands) {
              commands.copy(addressOf(*source), addressOf(*target), bytes);
            });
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
    .fail =
        [](abi::Call *call, const char *message, const int64_t *values, int64_t count) {
          return enter(call, [&](Call &) {
            return Status(SW_PROGRAM_ERROR, fillIn(message, spanOf(values, count)));
          });
        },
};

Status Call::run(const Module &callee, const DeviceBuffer &calleeGlobals,
                 const CallRequest &request) noexcept {
  module = &callee;
  globals = &calleeGlobals;
  globalsName = nullptr;
  mismatchCount = operations = dispatches = 0;
  stream.begin(request.cancellation);
  DefaultFloatMode floatMode;

  Status status = guard([&] { return execute(request); });

  if (sw_call_statistics *statistics = request.statistics) {
    statistics->operations = operations;
    statistics->dispatches = dispatches;
    statistics->peak_bytes = stream.peakBytes();
  }
  stream.end();
  frame.end();
  mismatches.clear();
  return status;
}

Status Call::execute(const CallRequest &request) {
  constantsNames.assign(module->constantCount(), nullptr);
  STEPWELL_TRY(checkCancellation(request.cancellation));
  STEPWELL_TRY(frame.begin(*module->signature(request.function), request.inputs, request.inputCount,
                           request.outputs, request.outputCount));
  abi::Status returned = module->function(request.function)(
      &kHostTable, reinterpret_cast<abi::Call *>(this), frame.arguments());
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

Status Call::allocate(size_t elementBytes, std::span<const int64_t> shape, abi::Buffer *&buffer) {
  size_t bytes = 0;
  STEPWELL_TRY(tensorBytes(elementBytes, shape, bytes));
  return stream.allocate(bytes, buffer);
}

Status Call::nameOnce(const DeviceBuffer &memory, abi::Buffer *&name, abi::Buffer *&buffer) {
  if (!name)
    name = stream.view(memory);
  buffer = name;
  return {};
}

Status Call::dispatch(size_t kernel, std::span<const abi::Binding> bindings,
                      std::span<const uint64_t> scalars, int64_t kernelOperations) {
  addresses.resize(bindings.size());
  std::ranges::transform(bindings, addresses.begin(), addressOf);
  return stream.record([&](CommandBuffer &commands) {
    commands.dispatch(module->executable(), kernel, addresses, scalars);
    operations += kernelOperations;
    ++dispatches;
  });
}

Status Call::read(const abi::Binding &source, void *target, size_t bytes) {
  STEPWELL_TRY(checkRange(source, bytes));
  STEPWELL_TRY(stream.record(
      [&](CommandBuffer &commands) { commands.download(addressOf(source), target, bytes); }));
  return stream.flush();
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
