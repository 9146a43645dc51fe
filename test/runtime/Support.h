// What the runtime's tests share: modules around the fixture, and owners for the C API's handles.

#ifndef STEPWELL_TEST_RUNTIME_SUPPORT_H
#define STEPWELL_TEST_RUNTIME_SUPPORT_H

#include "runtime/ModuleFile.h"
#include "runtime/Status.h"
#include "test/runtime/Fixture.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <span>
#include <thread>
#include <utility>

namespace stepwell::test {

testing::AssertionResult succeeds(const Status &status);
/// Whether `status` has `code`, and `text` in its message.
testing::AssertionResult fails(const Status &status, sw_code code, std::string_view text = "");
inline testing::AssertionResult succeeds(sw_status status) { return succeeds(Status(status)); }
inline testing::AssertionResult fails(sw_status status, sw_code code, std::string_view text = "") {
  return fails(Status(status), code, text);
}

/// Polls until `condition` holds. It gives up only after so long that the test would have hung.
bool eventually(const std::function<bool()> &condition);

/// Runs `body(0)` to `body(count - 1)`, each on a thread of its own, and waits.
void onThreads(int count, const std::function<void(int)> &body);

class TemporaryFolder {
public:
  TemporaryFolder();
  ~TemporaryFolder();
  /// Creates the file and the folders above it, and returns its path.
  std::string write(const std::string &name, std::string_view contents) const;

  std::string path;
};

std::string readFile(const std::string &path);

template <typename T, void (*Release)(T *)>
using Handle = std::unique_ptr<T, std::integral_constant<void (*)(T *), Release>>;
using DeviceHandle = Handle<sw_device, sw_device_release>;
using ModuleHandle = Handle<sw_module, sw_module_release>;
using ContextHandle = Handle<sw_context, sw_context_release>;
using BufferHandle = Handle<sw_buffer, sw_buffer_release>;
using CancellationHandle = Handle<sw_cancellation, sw_cancellation_release>;

DeviceHandle openCpu(size_t threads);
ModuleHandle load(sw_device *device, const ModuleDescription &description);
ContextHandle createContext(sw_module *module);
CancellationHandle createCancellation();

ValueSignature tensor(sw_element_type type, const std::vector<int64_t> &shape);
ValueSignature scalar(sw_element_type type);

std::string randomBytes(size_t count);

/// The fixture's shared object, for this machine and for a kind of device.
ModuleVariant fixtureVariant(std::string_view deviceKind = "cpu");
/// A module of the fixture. `first` is the signature of `kRunHostBody`.
ModuleDescription fixtureModule(const FunctionSignature &first = {.name = "f"});

/// A loaded module whose `kRunHostBody` runs `body`.
class Program {
public:
  Program(sw_device *device, const FunctionSignature &signature, HostBody body,
          std::string_view globals = "");
  Program(const Program &) = delete;

  sw_status call(std::span<const sw_input> inputs = {}, std::span<sw_output> outputs = {},
                 const sw_cancellation *cancellation = nullptr);

  HostBody body;
  ModuleHandle module;
  ContextHandle context;
  /// Of the last `call`.
  sw_call_statistics statistics{.struct_size = sizeof statistics};
};

/// `body` must live until the call ends.
abi::Status dispatch(const abi::HostTable &table, abi::Call *call, const KernelBody &body,
                     std::initializer_list<abi::Buffer *> buffers = {});

using WorkgroupBody = std::function<abi::Status(int64_t index, int64_t worker, void *scratch)>;
/// An `abi::Workgroup` whose captures are a `WorkgroupBody`.
abi::Status runWorkgroupBody(const abi::KernelEnv *env, const void *captures, int64_t index,
                             int64_t worker, void *scratch);
abi::Status parallel(const abi::KernelEnv &env, int64_t count, int64_t scratchBytes,
                     const WorkgroupBody &body);

/// Calls a function that only dispatches `kernel`.
sw_status runKernel(sw_device *device, const KernelBody &kernel,
                    sw_call_statistics *statistics = nullptr);
/// A kernel that finishes only if `env.workers` threads are in its grid at once.
abi::Status gatherAllWorkers(const abi::KernelEnv &env, void *const *bindings);

template <typename T>
sw_output outputTo(T &value) {
  return {.struct_size = sizeof(sw_output), .data = &value, .capacity = sizeof value};
}

/// Random operands for `kMatmul`, their product by plain loops, and a call that is ready to make.
/// The values are small integers, so every sum is exact.
struct Matmul {
  Matmul(int64_t m, int64_t n, int64_t k, unsigned seed = 1);
  Matmul(const Matmul &) = delete;

  sw_status call(sw_context *context, const sw_call_options *options = nullptr);
  /// Calls, and compares.
  testing::AssertionResult isRightOn(sw_context *context);

  std::vector<float> lhs, rhs, result, expected;
  int64_t lhsShape[2] = {}, rhsShape[2] = {}, resultShape[2] = {};
  sw_input inputs[2];
  sw_output output;
};

/// A device with three threads, and the fixture loaded on it.
class RuntimeTest : public testing::Test {
protected:
  DeviceHandle device = openCpu(3);
  ModuleHandle module = load(device.get(), fixtureModule());
  ContextHandle context = createContext(module.get());
};

} // namespace stepwell::test

#endif // STEPWELL_TEST_RUNTIME_SUPPORT_H
