// One running call of a module's function: the runtime's side of `abi::HostTable`.

#ifndef STEPWELL_RUNTIME_CALL_H
#define STEPWELL_RUNTIME_CALL_H

#include "runtime/CallFrame.h"
#include "runtime/Fork.h"
#include "runtime/Module.h"
#include "runtime/Recorder.h"

#include <mutex>

namespace stepwell {

/// What `sw_call` was given. The function's number is valid, and the outputs and the statistics
/// have passed `checkStruct`.
struct CallRequest {
  size_t function;
  const sw_input *inputs;
  size_t inputCount;
  sw_output *outputs;
  size_t outputCount;
  const sw_cancellation *cancellation = nullptr;
  sw_call_statistics *statistics = nullptr;
};

/// Runs one call at a time, and is kept for the next.
class Call {
public:
  explicit Call(Device &device)
      : device(device), stream(device), frame(device, stream), recorder(stream) {}

  Status run(const Module &module, const DeviceBuffer &globals,
             const CallRequest &request) noexcept;

private:
  static const abi::HostTable kHostTable;

  static Call &from(abi::Call *call) { return *reinterpret_cast<Call *>(call); }
  /// Runs the body of an entry of the table, and keeps the call's first error.
  template <typename Body>
  static abi::Status enter(abi::Call *call, Body body) noexcept;
  template <typename Result, typename Body>
  static Result *enterFor(abi::Call *call, Body body) noexcept;

  Status execute(const CallRequest &request);
  Status read(const abi::Binding &source, void *target, size_t bytes);
  Status expect(const abi::Expectation &expectation, const abi::TensorRef &actual,
                const abi::TensorRef &expected);
  Status addMismatch(std::string message);

  Device &device;
  CommandStream stream;
  CallFrame frame;
  Recorder recorder;

  // Of the running call.
  const Module *module = nullptr;
  const DeviceBuffer *globals = nullptr;
  Status error;
  /// The first few of `mismatchCount`.
  std::vector<std::string> mismatches;
  size_t mismatchCount = 0;
};

/// The idle `Call`s of one device. Safe from any thread.
class CallPool {
public:
  explicit CallPool(Device &device);

  Status run(const Module &module, const DeviceBuffer &globals, const CallRequest &request);

private:
  Device &device;
  std::mutex mutex;
  /// The last was used most recently, and has the warmest scratch. It never outgrows its capacity.
  std::vector<std::unique_ptr<Call>> idle;
  ForkHook forkHook{&mutex};
};

} // namespace stepwell

#endif // STEPWELL_RUNTIME_CALL_H
