// `bench`: times whole calls of one function.

#include "tools/Commands.h"
#include "tools/Console.h"
#include "tools/Flags.h"
#include "tools/Help.h"
#include "tools/Loading.h"
#include "tools/OutputFile.h"
#include "tools/ProfileReport.h"
#include "tools/RandomInputs.h"
#include "tools/Results.h"
#include "tools/Stopwatch.h"
#include "tools/Text.h"

#include <algorithm>

namespace stepwell::tools {
namespace {

/// Long enough for the caches, the threads and the CPU's clock to settle.
constexpr double kWarmUpMilliseconds = 200;
constexpr double kTimingMilliseconds = 1000;
constexpr size_t kFewestRuns = 5;
constexpr size_t kMostRuns = 100'000;

struct Measurement {
  double medianMilliseconds = 0;
  double minMilliseconds = 0;
  /// The median by a GPU's own clock, or the estimate for an NPU. Zero on the CPU.
  double deviceMilliseconds = 0;
  size_t runs = 0;
  double gflops = 0;
  double compileMilliseconds = 0;
  uint64_t peakBytes = 0;
  uint64_t temporaryBytes = 0;
};

Measurement measure(const Callable &function, const std::vector<Value> &inputs) {
  std::vector<double> times;
  std::vector<double> deviceTimes;
  uint64_t operations = 0;
  uint64_t peakBytes = 0;
  uint64_t temporaryBytes = 0;
  Stopwatch stopwatch;
  while (times.size() < kFewestRuns ||
         (times.size() < kMostRuns && stopwatch.milliseconds() < kTimingMilliseconds)) {
    Callable::Outcome outcome = function.call(inputs);
    times.push_back(outcome.milliseconds);
    deviceTimes.push_back(static_cast<double>(outcome.statistics.device_nanoseconds) / 1e6);
    operations += outcome.statistics.operations;
    peakBytes = std::max(peakBytes, outcome.statistics.peak_bytes);
    temporaryBytes = std::max(temporaryBytes, outcome.statistics.temporary_bytes);
  }
  for (const Value &input : inputs)
    peakBytes += input.type.byteSize();

  size_t runs = times.size();
  double median = medianOf(times);
  double operationsPerCall = static_cast<double>(operations) / static_cast<double>(runs);
  return {.medianMilliseconds = median,
          .minMilliseconds = times.front(),
          .deviceMilliseconds = medianOf(deviceTimes),
          .runs = runs,
          .gflops = median > 0 ? operationsPerCall / median / 1e6 : 0,
          .peakBytes = peakBytes,
          .temporaryBytes = temporaryBytes};
}

JsonFields listFields(const Measurement &m) {
  JsonFields fields = {{"median_ms", formatNumber(m.medianMilliseconds)},
                       {"min_ms", formatNumber(m.minMilliseconds)},
                       {"runs", std::to_string(m.runs)},
                       {"gflops", formatNumber(m.gflops)},
                       {"compile_ms", formatNumber(m.compileMilliseconds)},
                       {"peak_bytes", std::to_string(m.peakBytes)},
                       {"temporary_bytes", std::to_string(m.temporaryBytes)}};
  if (m.deviceMilliseconds > 0)
    fields.emplace_back("device_ms", formatNumber(m.deviceMilliseconds));
  return fields;
}

std::string formatSummary(const Measurement &m, bool isSimulated) {
  Rows rows = {{"median", formatNumber(m.medianMilliseconds, 5) + " ms"},
               {"min", formatNumber(m.minMilliseconds, 5) + " ms"},
               {"runs", std::to_string(m.runs)},
               {"rate", formatNumber(m.gflops, 4) + " GFLOP/s"},
               {"peak memory", counted(m.peakBytes, "byte")}};
  if (m.deviceMilliseconds > 0)
    rows.emplace_back(isSimulated ? "estimate" : "on device",
                      formatNumber(m.deviceMilliseconds, 5) + " ms, " +
                          formatNumber(m.gflops * m.medianMilliseconds / m.deviceMilliseconds, 4) +
                          " GFLOP/s");
  if (m.compileMilliseconds > 0)
    rows.emplace_back("compile", formatNumber(m.compileMilliseconds, 5) + " ms");
  return formatColumns(rows);
}

std::string describeCall(const Callable &function, const std::vector<Value> &inputs,
                         const NamedSizes &sizes, const std::string &place) {
  std::vector<std::string> types;
  types.reserve(inputs.size());
  for (const Value &input : inputs)
    types.push_back(input.type.mlirSpelling());
  std::string text =
      std::string("BENCH @") + function.info().name + "(" + join(types) + ") on " + place + "\n";
  if (sizes.empty())
    return text;
  text += "sizes:";
  for (const auto &[name, size] : sizes)
    text += " --dim=" + name + "=" + std::to_string(size);
  return text + "\n";
}

/// Times its calls command by command, for as long as `measure` times them whole.
std::vector<std::vector<Span>> profileCalls(const Callable &function,
                                            const std::vector<Value> &inputs) {
  constexpr size_t kMostProfiledRuns = 200;
  bool isExact = function.program().simulatedMilliseconds().has_value();
  std::vector<std::vector<Span>> calls;
  Stopwatch stopwatch;
  do
    calls.push_back(profileCall(function, inputs));
  while (!isExact &&
         (calls.size() < kFewestRuns ||
          (calls.size() < kMostProfiledRuns && stopwatch.milliseconds() < kTimingMilliseconds)));
  return calls;
}

std::optional<Roofs> measureRoofs(const Tool &tool, const Device &device,
                                  const std::string &target) {
  if (target.starts_with("cpu"))
    return measureCpuRoofs(device);
  if (!tool.compiler || target.starts_with("npu"))
    return std::nullopt;
  return measureGpuRoofs(*tool.compiler, device, target);
}

bool bench(const Tool &tool, const Arguments &flags) {
  Arguments arguments = flags;
  std::string path = singleFile(arguments);
  // The NPU's simulator writes a finer trace of its own.
  std::optional<std::string> tracePath =
      isInterpreted(arguments) ? std::nullopt : arguments.last(kTraceFlag);
  if (tracePath && (replacesFile(*tracePath, path) || isStandardOutput(*tracePath)))
    throw Error("--trace needs a file of its own, but got " + quote(*tracePath));
  std::optional<OutputFile> trace;
  if (tracePath) {
    trace.emplace(*tracePath);
    arguments.replace(kTraceFlag, {});
  }
  Device device = openDevice(arguments);
  LoadedModule loaded = loadFile(tool, arguments, device, path);
  bool wantsProfile = arguments.isOn(kProfileFlag);
  if (wantsProfile && loaded.module->target().empty())
    throw Error("--profile times compiled kernels, so it needs a CPU, a GPU or --target=npu:CHIP");
  Allocator allocator = allocatorOf(device);
  Callable function = findFunction(arguments, loaded.module);

  ValueList given = readInputs(
      function.info(), listInputs(arguments, function.info()),
      loaded.module->hasOptionalInputs() ? MissingInputs::Zeros : MissingInputs::Allow, allocator);
  NamedSizes sizes =
      chooseSizes(function.info(), given,
                  loaded.areDimsPinned ? std::vector<std::string>() : arguments.all(kDimFlag));
  std::vector<Value> inputs = completeInputs(function.info(), given, sizes, allocator);
  ResultHandler handler(arguments, function.info(), allocator);
  if (handler.takesStandardOutput())
    throw Error("bench prints its report to standard output, so --output cannot write there");

  bool json = arguments.isOn(kJsonFlag);
  TextSink sink = json ? printAside : print;
  std::string target = loaded.module->target();
  bool isOnCpu = target.empty() || target.starts_with("cpu");
  bool isSimulated =
      chooseDevice(arguments) == kSimulatorDevice || loaded.module->hasOptionalInputs();
  sink(describeCall(function, inputs, sizes,
                    isSimulated ? "the simulator, whose own time says nothing of a chip's"
                    : isOnCpu   ? counted(sw_device_threads(device.get()), "thread")
                                : target));

  // Only the first call's results are what `run` would give: later ones see changed globals.
  Stopwatch warmUp;
  if (handler.hasInstructions()) {
    std::vector<Value> results = function.call(inputs).results;
    if (std::string why = loaded.module->whyResultsAreUnknown(); !why.empty())
      handler.handleUnknown(why);
    else if (!handler.handle(results, sink))
      return false;
  }
  do
    function.call(inputs);
  while (warmUp.milliseconds() < kWarmUpMilliseconds);

  Measurement measurement = measure(function, inputs);
  measurement.compileMilliseconds = loaded.compileMilliseconds;
  JsonFields fields = listFields(measurement);
  std::string text = formatSummary(measurement, isSimulated);
  std::vector<std::vector<Span>> calls;
  if (wantsProfile || trace)
    calls = profileCalls(function, inputs);
  if (wantsProfile) {
    Profile profile = combineCalls(calls);
    std::optional<Roofs> roofs = measureRoofs(tool, device, target);
    fields.emplace_back("kernels", formatProfileJson(profile, roofs));
    text += "\n" + formatProfile(profile, roofs);
  }
  if (trace) {
    trace->write(formatTrace(function.info().name, calls.back()));
    trace->commit();
  }
  print(json ? formatJsonObject(fields) + "\n" : text);
  return true;
}

} // namespace

Command benchCommand() {
  return {.name = "bench",
          .usage = "FILE [--function=F] [--input=V]... [--dim=NAME=N]... [FLAG]...",
          .summary = "Warm up, then time whole calls of a function",
          .details = "Inputs are written as for run. Those left out are random, and the names and\n"
                     "values of their dynamic sizes are printed.\n",
          .flags = withCallingFlags(withSimulatorFlags({&kDimFlag, &kJsonFlag, &kProfileFlag})),
          .examples = {"FILE --threads=1 --json", "FILE --profile --trace=trace.json",
                       "FILE --input=512x256xf32=0.5 --input=256x128xf32=2"},
          .run = bench};
}

} // namespace stepwell::tools
