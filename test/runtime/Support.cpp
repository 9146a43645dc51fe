// What the runtime's tests share.

#include "test/runtime/Support.h"

#include "runtime/HostCpu.h"

#include <atomic>
#include <fstream>
#include <map>
#include <random>
#include <sstream>

namespace stepwell::test {

testing::AssertionResult succeeds(const Status &status) { return fails(status, SW_OK); }

testing::AssertionResult fails(const Status &status, sw_code code, std::string_view text) {
  if (status.code() == code && std::string_view(status.message()).find(text) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "code " << status.code() << ": " << status.message();
}

bool eventually(const std::function<bool()> &condition) {
  auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline)
      return false;
    std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
  return true;
}

void onThreads(int count, const std::function<void(int)> &body) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index)
    threads.emplace_back(body, index);
}

TemporaryFolder::TemporaryFolder() : path(testing::TempDir() + "stepwell-test-XXXXXX") {
  if (!mkdtemp(path.data()))
    throw std::runtime_error("cannot create " + path);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

std::string TemporaryFolder::write(const std::string &name, std::string_view contents) const {
  std::filesystem::path file = path + "/" + name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << contents;
  return file;
}

std::string readFile(const std::string &path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

DeviceHandle openCpu(size_t threads) {
  sw_device_options options{.struct_size = sizeof options, .threads = threads};
  sw_device *device = nullptr;
  EXPECT_TRUE(succeeds(sw_device_open("cpu", &options, &device)));
  return DeviceHandle(device);
}

ModuleHandle load(sw_device *device, const ModuleDescription &description) {
  std::string bytes = writeModule(description);
  sw_module *module = nullptr;
  EXPECT_TRUE(succeeds(sw_module_load_memory(device, bytes.data(), bytes.size(), &module)));
  return ModuleHandle(module);
}

ContextHandle createContext(sw_module *module) {
  sw_context *context = nullptr;
  EXPECT_TRUE(succeeds(sw_context_create(module, &context)));
  return ContextHandle(context);
}

CancellationHandle createCancellation() {
  sw_cancellation *cancellation = nullptr;
  EXPECT_TRUE(succeeds(sw_cancellation_create(&cancellation)));
  return CancellationHandle(cancellation);
}

ValueSignature tensor(sw_element_type type, const std::vector<int64_t> &shape) {
  ValueSignature value{.elementType = type};
  for (int64_t size : shape)
    value.dimensions.push_back({.size = size});
  return value;
}

ValueSignature scalar(sw_element_type type) { return {.elementType = type, .isScalar = true}; }

std::string randomBytes(size_t count) {
  std::mt19937 random(count);
  std::string bytes(count, '\0');
  for (char &byte : bytes)
    byte = static_cast<char>(random());
  return bytes;
}

ModuleVariant fixtureVariant(std::string_view deviceKind) {
  static const std::map<std::string_view, std::string> kObjects = {
      {"cpu", readFile(STEPWELL_CPU_FIXTURE)},
      {"vulkan", readFile(STEPWELL_VULKAN_FIXTURE)},
      {"cuda", readFile(STEPWELL_CUDA_FIXTURE)},
      {"hip", readFile(STEPWELL_HIP_FIXTURE)}};
  return {.target = std::string(deviceKind),
          .device = std::string(deviceKind),
          .architecture = std::string(kHostArchitecture),
          .object = kObjects.at(deviceKind)};
}

ModuleDescription fixtureModule(const FunctionSignature &first) {
  Dimension m{.symbol = "m", .suggestedSize = 16};
  Dimension n{.symbol = "n"};
  Dimension k{.symbol = "k"};
  FunctionSignature matmul{
      .name = "matmul",
      .arguments = {{"lhs", SW_TYPE_F32, false, {m, k}}, {"rhs", SW_TYPE_F32, false, {k, n}}},
      .results = {{"", SW_TYPE_F32, false, {m, n}}}};
  return {.functions = {first, matmul}, .variants = {fixtureVariant()}};
}

Program::Program(sw_device *device, const FunctionSignature &signature, HostBody hostBody,
                 std::string_view globals)
    : body(std::move(hostBody)) {
  auto address = reinterpret_cast<uintptr_t>(&body);
  ModuleDescription description = fixtureModule(signature);
  description.variants[0].constants = {reinterpret_cast<const char *>(&address), sizeof address};
  description.variants[0].globals = globals;
  module = load(device, description);
  context = createContext(module.get());
}

sw_status Program::call(std::span<const sw_input> inputs, std::span<sw_output> outputs,
                        const sw_cancellation *cancellation) {
  sw_call_options options{sizeof options, cancellation, &statistics};
  return sw_call(context.get(), kRunHostBody, inputs.data(), inputs.size(), outputs.data(),
                 outputs.size(), &options);
}

abi::Status dispatch(const abi::HostTable &table, abi::Call *call, const KernelBody &body,
                     std::initializer_list<abi::Buffer *> buffers) {
  int64_t operands[10] = {};
  size_t count = 1;
  for (abi::Buffer *buffer : buffers) {
    if (!buffer)
      return 1;
    operands[count] = reinterpret_cast<int64_t>(buffer);
    count += 2;
  }
  operands[count++] = reinterpret_cast<int64_t>(&body);
  return record(table, call, abi::Opcode::Dispatch, {kRunKernelBody, std::ssize(buffers), 1},
                {operands, count});
}

abi::Status runWorkgroupBody(const abi::KernelEnv *, const void *captures, int64_t index,
                             int64_t worker, void *scratch) {
  return (*static_cast<const WorkgroupBody *>(captures))(index, worker, scratch);
}

abi::Status parallel(const abi::KernelEnv &env, int64_t count, int64_t scratchBytes,
                     const WorkgroupBody &body) {
  return env.parallel(&env, runWorkgroupBody, &body, count, scratchBytes);
}

sw_status runKernel(sw_device *device, const KernelBody &kernel, sw_call_statistics *statistics) {
  Program program(device, {.name = "f"},
                  [&](auto &table, auto *call, auto *) { return dispatch(table, call, kernel); });
  sw_status status = program.call();
  if (statistics)
    *statistics = program.statistics;
  return status;
}

abi::Status gatherAllWorkers(const abi::KernelEnv &env, void *const *) {
  std::atomic<int64_t> arrived = 0;
  return parallel(env, env.workers, 0, [&](auto...) {
    ++arrived;
    return eventually([&] { return arrived == env.workers; }) ? 0 : 1;
  });
}

Matmul::Matmul(int64_t m, int64_t n, int64_t k, unsigned seed)
    : lhs(m * k), rhs(k * n), result(m * n), expected(m * n) {
  lhsShape[0] = m;
  lhsShape[1] = rhsShape[0] = k;
  rhsShape[1] = n;
  std::mt19937 random(seed);
  for (std::vector<float> *operand : {&lhs, &rhs})
    for (float &value : *operand)
      value = static_cast<float>(random() % 17) - 8;
  for (int64_t step = 0; step < k; ++step)
    for (int64_t index = 0; index < m * n; ++index)
      expected[index] += lhs[index / n * k + step] * rhs[step * n + index % n];
  inputs[0] = {sizeof(sw_input), SW_TYPE_F32, 2, lhsShape, lhs.data(), 4 * lhs.size()};
  inputs[1] = {sizeof(sw_input), SW_TYPE_F32, 2, rhsShape, rhs.data(), 4 * rhs.size()};
  output = {sizeof output, result.data(), 4 * result.size(), false, resultShape};
}

sw_status Matmul::call(sw_context *context, const sw_call_options *options) {
  return sw_call(context, kMatmul, inputs, 2, &output, 1, options);
}

testing::AssertionResult Matmul::isRightOn(sw_context *context) {
  std::ranges::fill(result, -1234);
  testing::AssertionResult called = succeeds(call(context));
  if (called && result != expected)
    return testing::AssertionFailure() << "the product is wrong";
  return called;
}

} // namespace stepwell::test
