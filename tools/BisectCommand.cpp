// `bisect`: turns flags into a request, and its result into JSON and an exit status.

#include "tools/BisectCommand.h"

#include "runtime/ModuleFile.h"
#include "tools/Commands.h"
#include "tools/Console.h"
#include "tools/Flags.h"
#include "tools/InputFile.h"
#include "tools/Loading.h"
#include "tools/NpuDevice.h"
#include "tools/OutputFile.h"
#include "tools/RandomInputs.h"
#include "tools/Results.h"
#include "tools/Text.h"

#include <filesystem>
#include <sstream>

namespace stepwell::tools {
namespace {

/// Returns what keeps their bytes alive.
std::vector<InputFile::Contents> readSources(const Arguments &arguments,
                                             sim::BisectRequest &request) {
  namespace fs = std::filesystem;
  std::vector<std::string> paths = allFiles(arguments);
  if (paths.size() > 2)
    throw Error("bisect takes one FILE, or a BEFORE and an AFTER, but got " +
                counted(paths.size(), "file") + "; for more dumps, give their folder");
  std::error_code ignored;
  request.isFolder = paths.size() == 1 && fs::is_directory(paths.front(), ignored);
  if (request.isFolder) {
    std::string folder = std::exchange(paths, {}).front();
    for (const fs::directory_entry &entry : fs::recursive_directory_iterator(folder))
      if (entry.is_regular_file(ignored))
        paths.push_back(entry.path());
    if (paths.empty())
      throw Error("the folder " + quote(folder) + " holds no file");
  }

  std::vector<InputFile::Contents> contents;
  for (const std::string &path : paths) {
    if (replacesFile(arguments.last(kReproducerFlag).value_or(""), path))
      throw Error("--reproducer names " + quote(path) + " itself, which would be lost");
    InputFile file = InputFile::open(path);
    std::string_view bytes = contents.emplace_back(file.mapToEnd()).bytes;
    if (!request.isFolder && bytes.empty())
      throw Error(quote(file.name()) + " is empty");
    if (!request.isFolder && looksLikeModule(bytes))
      throw Error(quote(file.name()) +
                  " is a compiled module, which holds no IR; give its program");
    request.files.push_back({file.name(), bytes});
  }
  return contents;
}

sim::GivenInputs readGivenInputs(const Arguments &arguments, const sw_function_info &function,
                                 const Allocator &allocator) {
  ValueList values =
      readInputs(function, arguments.all(kInputFlag), MissingInputs::Allow, allocator);
  sim::GivenInputs given;
  for (const auto &[name, size] : findGivenSizes(function, values, arguments.all(kDimFlag)))
    if (size != SW_DYNAMIC)
      given.sizes[name] = size;
  for (const std::optional<Value> &value : values)
    given.values.push_back(
        value ? std::optional(HostTensor{value->storage, value->bytes(), value->type.shape})
              : std::nullopt);
  return given;
}

bool handleResults(const Arguments &arguments, const sw_function_info &function,
                   const std::vector<HostTensor> &tensors, const Allocator &allocator,
                   const TextSink &sink) {
  ResultHandler handler(arguments, function, allocator);
  if (handler.takesStandardOutput())
    throw Error("bisect prints its report to standard output, so --output cannot write there");
  std::vector<Value> results;
  for (const HostTensor &tensor : tensors) {
    results.push_back(Value::allocate(Type::of(*function.results[results.size()]), allocator));
    std::ranges::copy(tensor.bytes, results.back().data());
  }
  return handler.handle(results, sink);
}

std::string formatJson(const sim::BisectResult &result) {
  std::string culprit = "null";
  if (result.culprit)
    culprit = formatJsonObject({{"pass", quoteJson(join(result.culprit->passes, ","))},
                                {"line", std::to_string(result.culprit->line)},
                                {"reason", quoteJson(result.culprit->reason)}});
  const char *verdict = result.culprit                ? "culprit"
                        : result.inconclusive.empty() ? "agree"
                                                      : "inconclusive";
  return formatJsonObject({{"snapshots", std::to_string(result.snapshots)},
                           {"executed", std::to_string(result.executed)},
                           {"skipped", std::to_string(result.snapshots - result.executed)},
                           {"verdict", quoteJson(verdict)},
                           {"culprit", culprit}}) +
         "\n";
}

void writeReproducer(const std::string &path, const sim::Culprit &culprit, const TextSink &sink) {
  if (culprit.reproducer.empty())
    return printAside("note: no reproducer was written, since no pass's input shows the fault\n");
  OutputFile file(path);
  file.write(culprit.reproducer);
  file.flush();
  file.commit();
  sink("\nWrote " + quote(path) + ", for stepwell-opt --run-reproducer.\n");
}

} // namespace

void readBisectSettings(const Arguments &arguments, sim::BisectRequest &request) {
  std::vector<std::string> targets = withImpliedTarget(arguments).all(kTargetFlag);
  if (targets.size() > 1)
    throw Error("this command follows one target at a time, but got " + join(targets));
  request.target = targets.empty() ? "" : targets.front();
  request.function = arguments.last(kFunctionFlag).value_or("");
  request.function.erase(0, request.function.starts_with('@') ? 1 : 0);
  std::istringstream words(arguments.last(kPushConstantsFlag).value_or(""));
  for (std::string word; std::getline(words, word, ',');)
    request.pushConstants.push_back(parseElement(SW_TYPE_I32, word));
  request.tuning = readTuning(arguments);
  request.parameters = parameterFiles(arguments);
  request.stepLimit = arguments.integer(kStepLimitFlag, 1, INT64_MAX).value_or(0);
  request.wantsReproducer = arguments.last(kReproducerFlag).has_value();
  if (arguments.last(kReproducerFlag) == "")
    throw Error("--reproducer needs a file");
}

bool runBisect(const Arguments &arguments, sim::BisectRequest request) {
  readBisectSettings(arguments, request);
  std::vector<InputFile::Contents> contents = readSources(arguments, request);
  bool json = arguments.isOn(kJsonFlag);
  std::string reproducer = arguments.last(kReproducerFlag).value_or("");
  if (json && !reproducer.empty() && isStandardOutput(reproducer))
    throw Error("with --json, --reproducer cannot write to standard output");
  TextSink sink = json ? printAside : print;
  request.print = json ? [](std::string_view) {} : print;

  request.device = isInterpreted(arguments) ? "" : chooseDevice(arguments).value_or("cpu");
  if (request.device.starts_with("local-") || request.device.starts_with("cpu"))
    request.device = "cpu";
  if (targetsNpu(arguments) && chooseDevice(arguments) == kSimulatorDevice) {
    attachNpuSimulator(arguments);
    request.device = kNpuDevice;
  }
  Device device = openDevice(arguments);
  request.threads = sw_device_threads(device.get());
  Allocator allocator = allocatorOf(device);
  bool hasInputs = arguments.last(kInputFlag).has_value();
  bool takesResults = arguments.last(kOutputFlag) || arguments.last(kExpectedOutputFlag);
  bool areResultsRight = true;
  request.hasValues = hasInputs || takesResults;
  if (hasInputs || arguments.last(kDimFlag))
    request.readInputs = [&](const sw_function_info &function) {
      return readGivenInputs(arguments, function, allocator);
    };
  if (takesResults)
    request.takeResults = [&](const sw_function_info &function,
                              const std::vector<HostTensor> &values) {
      areResultsRight = handleResults(arguments, function, values, allocator, sink);
    };

  sim::BisectResult result = sim::bisect(request);
  if (result.isRefused)
    throw Diagnostics(result.diagnostics);
  printAside(result.diagnostics);
  if (result.culprit && request.wantsReproducer)
    writeReproducer(reproducer, *result.culprit, sink);
  if (json)
    print(formatJson(result));
  if (!result.inconclusive.empty())
    throw Error(result.inconclusive);
  return !result.culprit && areResultsRight;
}

Command bisectCommand() {
  return {.name = "bisect",
          .usage = "FILE [--function=F] [--input=V]... [FLAG]...",
          .summary = "Run the IR after every pass, and name the pass that breaks it",
          .details =
              "FILE is a program, which is compiled; a log of --mlir-print-ir-after-all or\n"
              "-before-all, from any MLIR compiler; a folder of dumps; or two files, a before\n"
              "and an after. Inputs are written as for run, and those left out are random.\n"
              "--output and --expected_output take the results of the first snapshot.\n",
          .flags = withCallingFlags({&kReproducerFlag, &kDimFlag, &kJsonFlag}),
          .examples = {"FILE", "FILE --function=matmul --input=@a.npy --input=@b.npy",
                       "compile.log --reproducer=bug.mlir", "before.mlir after.mlir --json"},
          .run = [](const Tool &, const Arguments &arguments) { return runBisect(arguments, {}); }};
}

} // namespace stepwell::tools
