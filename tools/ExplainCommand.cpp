// `explain`: writes the page on a compile, or on a log.

#include "report/Explain.h"
#include "runtime/ModuleFile.h"
#include "tools/BisectCommand.h"
#include "tools/Commands.h"
#include "tools/Console.h"
#include "tools/Flags.h"
#include "tools/OutputFile.h"
#include "tools/Progress.h"
#include "tools/RandomInputs.h"
#include "tools/Roofs.h"

#include <set>

namespace stepwell::tools {

namespace {

/// A target with no chip stands for a device of this machine.
std::optional<report::Limits> measureLimits(const std::string &given, const std::string &target) {
  std::string origin = "measured on this machine";
  if (given.empty() || given == "cpu" || given.starts_with("npu")) {
    Device device = openDevice("cpu", 0);
    Roofs roofs = measureCpuRoofs(device);
    return report::Limits{roofs.gigaOperations, roofs.gigabytes,
                          origin + ", for f32 on " +
                              counted(sw_device_threads(device.get()), "thread")};
  }
  if (given != "vulkan")
    return std::nullopt;
  Roofs roofs = measureGpuRoofs(kCompilerHooks, openDevice(given, 0), target);
  return report::Limits{roofs.gigaOperations, roofs.gigabytes,
                        origin + ", with Stepwell's own matmul and copy"};
}

bool explain(const Tool &, const Arguments &arguments) {
  std::string path = singleFile(arguments);
  std::string destination = arguments.last(kOutputFileFlag).value_or("");
  if (destination.empty())
    throw Error("explain needs a file for its page: add -o REPORT.html");
  if (replacesFile(destination, path))
    throw Error("-o names " + quote(path) + " itself, which would be lost");
  InputFile file = InputFile::open(path);
  InputFile::Contents source = file.mapToEnd();
  if (source.bytes.empty())
    throw Error(quote(file.name()) + " is empty");
  if (looksLikeModule(source.bytes))
    throw Error(quote(file.name()) + " is a compiled module, which holds no IR; give its program");
  OutputFile output(destination);

  report::Request request = {.source = {.files = {{file.name(), source.bytes}}},
                             .options = readCompileOptions(arguments, source.bytes)};
  readBisectSettings(arguments, request.source);
  // Each function has sizes of its own.
  std::map<std::string, int64_t> dims;
  if (!isOnnxModel(source.bytes))
    for (const std::string &dim : arguments.all(kDimFlag))
      dims.insert(parseDim(dim));
  std::set<std::string> names;
  request.chooseSizes = [&](const sw_function_info &function) {
    std::map<std::string, int64_t> sizes;
    for (const auto &[name, size] : chooseSizes(function, ValueList(function.argument_count), {}))
      sizes[*names.insert(name).first] = dims.contains(name) ? dims[name] : size;
    return sizes;
  };
  request.measureLimits = std::bind_front(measureLimits, request.source.target);

  std::optional<Progress> progress(std::in_place, "explaining");
  progress->setStep("one pass at a time");
  report::Explanation explanation = report::explain(request);
  progress.reset();
  if (explanation.page.empty())
    throw Diagnostics(explanation.diagnostics);
  for (const auto &dim : dims)
    if (!names.contains(dim.first))
      throw Error("--dim names " + quote(dim.first) + ", but the dynamic sizes are: " +
                  (names.empty() ? "none" : join({names.begin(), names.end()})));
  printAside(explanation.diagnostics);
  output.write(explanation.page);
  output.flush();
  output.commit();
  return true;
}

} // namespace

Command explainCommand() {
  return {.name = "explain",
          .usage = "FILE [--target=T] [FLAG]... -o REPORT.html",
          .summary = "Write one page on what the compiler did, and why",
          .details =
              "FILE is a program, or a log of IR dumps from any MLIR compiler, whose passes are\n"
              "then shown with the verdicts of bisect.\n",
          .flags = {&kOutputFileFlag, &kTargetFlag, &kFunctionFlag, &kDimFlag, &kTuningFlag,
                    &kPushConstantsFlag, &kStepLimitFlag},
          .examples = {"FILE -o report.html", "FILE --target=cuda:sm_90 -o report.html",
                       "compile.log -o report.html"},
          .run = explain};
}

} // namespace stepwell::tools
