// The child writes to a file in memory. For each call it leaves a status code and a message, and
// then each result's sizes and bytes. Every one of those is a record: its length, then itself.

#include "simulator/Bisect/MachineCode.h"

#include "compiler/Dialect/ElementTypes.h"
#include "simulator/Bisect/Bisection.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/MemoryBuffer.h"

#include <csignal>
#include <cstring>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

namespace stepwell::sim {

/// The interpreter has run the same work, and it is far slower.
constexpr unsigned kMachineCodeSeconds = 60;

template <typename T>
static void writeRecord(llvm::raw_ostream &out, const T *data, size_t count) {
  uint64_t size = count * sizeof(T);
  out.write(reinterpret_cast<const char *>(&size), sizeof(size));
  out.write(reinterpret_cast<const char *>(data), size);
}

template <typename T>
static std::vector<T> takeRecord(StringRef &rest) {
  uint64_t size = 0;
  if (rest.size() >= sizeof(size))
    std::memcpy(&size, rest.data(), sizeof(size));
  if (rest.size() < sizeof(size) || rest.size() - sizeof(size) < size)
    throw Fault(Fault::OutOfMemory, "there is no room for the results");
  std::vector<T> items(size / sizeof(T));
  std::copy_n(rest.data() + sizeof(size), size, reinterpret_cast<char *>(items.data()));
  rest = rest.drop_front(sizeof(size) + size);
  return items;
}

static void makeCalls(const BisectRequest &request, StringRef bytes,
                      ArrayRef<sw::SignatureAttr> calls,
                      ArrayRef<std::vector<HostTensor>> arguments, llvm::raw_ostream &out) {
  sw_device_options options{.struct_size = sizeof(options), .threads = request.threads};
  sw_device *device = nullptr;
  sw_module *module = nullptr;
  sw_context *context = nullptr;
  sw_status status = nullptr;
  llvm::scope_exit release([&] {
    sw_status_release(status);
    sw_context_release(context);
    sw_module_release(module);
    sw_device_release(device);
  });
  status = sw_device_open(request.device.c_str(), &options, &device);
  status = status ? status : sw_module_load_memory(device, bytes.data(), bytes.size(), &module);
  for (const auto &[scope, path] : request.parameters)
    status = status ? status : sw_module_add_parameters(module, scope.c_str(), path.c_str());
  status = status ? status : sw_context_create(module, &context);

  for (auto [signature, values] : llvm::zip(calls, arguments)) {
    std::vector<sw_input> inputs;
    for (auto [argument, value] : llvm::zip(signature.getArguments(), values))
      inputs.push_back({sizeof(sw_input), getRuntimeType(getElementTypeOrSelf(argument.getType())),
                        value.shape.size(), value.shape.data(), value.bytes.data(),
                        value.bytes.size()});
    std::vector<std::vector<int64_t>> shapes;
    std::vector<sw_output> outputs;
    for (sw::ValueSignatureAttr result : signature.getResults()) {
      auto tensor = dyn_cast<RankedTensorType>(result.getType());
      outputs.push_back({.struct_size = sizeof(sw_output),
                         .allocate = true,
                         .shape = shapes.emplace_back(tensor ? tensor.getRank() : 0).data()});
    }
    size_t index = 0;
    status = status ? status
                    : sw_module_find_function(module, signature.getName().str().c_str(), &index);
    status = status ? status
                    : sw_call(context, index, inputs.data(), inputs.size(), outputs.data(),
                              outputs.size(), nullptr);
    sw_code code = sw_status_code(status);
    StringRef message = status ? sw_status_message(status) : "";
    writeRecord(out, &code, 1);
    writeRecord(out, message.data(), message.size());
    for (size_t i = 0; !status && i < outputs.size(); ++i) {
      writeRecord(out, shapes[i].data(), shapes[i].size());
      writeRecord(out, static_cast<char *>(sw_buffer_data(outputs[i].buffer)), outputs[i].size);
      sw_buffer_release(outputs[i].buffer);
    }
    if (code == SW_CHECK_FAILED)
      sw_status_release(std::exchange(status, nullptr));
  }
}

/// Returns all that `work` wrote.
static std::unique_ptr<llvm::MemoryBuffer>
runInChild(function_ref<void(llvm::raw_ostream &)> work) {
  int file = memfd_create("results", MFD_CLOEXEC);
  llvm::scope_exit closeFile([&] { close(file); });
  // Whoever started us may have it ignored, and then no child can be waited for.
  std::signal(SIGCHLD, SIG_DFL);
  pid_t child = file < 0 ? -1 : fork();
  if (child < 0)
    unsupported(Twine("no process can be started for it: ") + std::strerror(errno));
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    rlimit noCore{};
    setrlimit(RLIMIT_CORE, &noCore);
    alarm(kMachineCodeSeconds);
    llvm::raw_fd_ostream out(file, /*shouldClose=*/false, /*unbuffered=*/true);
    work(out);
    _exit(0);
  }

  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  if (signal == SIGALRM)
    throw Fault(Fault::OutOfSteps,
                "it has not ended after " + std::to_string(kMachineCodeSeconds) + " s");
  if (signal && signal != SIGKILL)
    illegal(Twine("it crashes: ") + strsignal(signal));
  auto contents = llvm::MemoryBuffer::getOpenFile(file, "", -1, /*RequiresNullTerminator=*/false);
  if (signal || !contents)
    throw Fault(Fault::OutOfMemory, "there is not enough memory");
  return std::move(*contents);
}

/// A GPU's driver does not survive a fork, and reports a fault in a kernel as an error.
static std::unique_ptr<llvm::MemoryBuffer> runHere(function_ref<void(llvm::raw_ostream &)> work) {
  std::string written;
  llvm::raw_string_ostream out(written);
  work(out);
  return llvm::MemoryBuffer::getMemBufferCopy(written);
}

void runMachineCode(const BisectRequest &request, StringRef bytes,
                    ArrayRef<sw::SignatureAttr> calls, Machine &machine, Inputs &inputs) {
  std::vector<std::vector<HostTensor>> arguments;
  for (sw::SignatureAttr signature : calls)
    llvm::append_range(arguments.emplace_back(),
                       llvm::map_range(inputs.get(signature), toHostTensor));
  auto work = [&](llvm::raw_ostream &out) { makeCalls(request, bytes, calls, arguments, out); };
  std::unique_ptr<llvm::MemoryBuffer> written =
      request.device == "cpu" ? runInChild(work) : runHere(work);

  StringRef rest = written->getBuffer();
  callInTurn(machine, calls.size(), [&](size_t call) {
    sw_code code = takeRecord<sw_code>(rest).front();
    std::vector<char> letters = takeRecord<char>(rest);
    std::string message(letters.begin(), letters.end());
    if (code == SW_CHECK_FAILED)
      return machine.failedExpectations.push_back(message);
    // Any other failure is of this machine, or of the parameters' files.
    if (code != SW_OK)
      throw Fault(code == SW_PROGRAM_ERROR ? Fault::Asserted : Fault::Unsupported, message);
    for (auto [i, result] : llvm::enumerate(calls[call].getResults())) {
      std::vector<int64_t> shape = takeRecord<int64_t>(rest);
      auto data = std::make_shared<std::vector<char>>(takeRecord<char>(rest));
      machine.observe("result " + std::to_string(i),
                      toArray({data, {data->data(), data->size()}, shape},
                              getElementTypeOrSelf(result.getType())));
    }
  });
}

} // namespace stepwell::sim
