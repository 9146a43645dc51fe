// `--device=reference` and `--device=sim`: the interpreter, behind the interface of a loaded
// module.

#include "simulator/DesignProgram.h"
#include "tools/Commands.h"
#include "tools/Console.h"
#include "tools/Flags.h"
#include "tools/Loading.h"
#include "tools/OutputFile.h"
#include "tools/Runtime.h"

#include <charconv>
#include <set>

namespace stepwell::tools {
namespace {

void throwIfFailed(const Status &status) {
  if (status.failed())
    throw Error(status.message());
}

/// Three sizes, of which those left off are 1. Empty if the flag is not given.
std::vector<int64_t> readSizes(const Arguments &arguments, const Flag &flag) {
  std::optional<std::string> text = arguments.last(flag);
  if (!text)
    return {};
  std::vector<int64_t> sizes = {1, 1, 1};
  const char *next = text->data(), *end = next + text->size();
  for (int64_t &size : sizes) {
    auto [stop, error] = std::from_chars(next, end, size);
    if (error != std::errc() || size < 1 || size > INT32_MAX)
      break;
    if (stop == end)
      return sizes;
    if (*stop != ',' && *stop != 'x')
      break;
    next = stop + 1;
  }
  throw Error(std::string(flag.name) + " takes one to three positive sizes, such as 4,4,1, not " +
              quote(*text));
}

sim::npu::Settings readNpuSettings(const Arguments &arguments) {
  using sim::npu::FullQueue;
  std::optional<std::string> mode = arguments.last(kFullQueueFlag);
  if (mode && mode != "drop" && mode != "wait")
    throw Error("--full-queue must be drop or wait, but is " + quote(*mode));
  return {.seed = arguments.integer(kScheduleSeedFlag, 0, INT64_MAX),
          .isTimingOnly = arguments.isOn(kTimingOnlyFlag),
          .keepsTrace = arguments.last(kTraceFlag).has_value(),
          .fullQueue = !mode            ? FullQueue::BySyntax
                       : mode == "drop" ? FullQueue::Drop
                                        : FullQueue::Wait};
}

void writeJson(const std::string &path, const std::string &json) {
  OutputFile file(path);
  file.write(json + "\n");
  file.commit();
}

class InterpretedModule : public LoadedProgram {
public:
  InterpretedModule(InputFile::Contents text, const std::string &name, const Arguments &arguments)
      : source(std::move(text)), statsPath(arguments.last(kStatsFlag)),
        tracePath(arguments.last(kTraceFlag)), holdsDesigns(isDesign(source.bytes)),
        isNpu(holdsDesigns || targetsNpu(arguments)), npu{readNpuSettings(arguments)} {
    sim::ReferenceOptions options{.stepLimit = static_cast<uint64_t>(
                                      arguments.integer(kStepLimitFlag, 1, INT64_MAX).value_or(0)),
                                  .print = arguments.isOn(kJsonFlag) ? printAside : print,
                                  .target = arguments.last(kTargetFlag).value_or(""),
                                  .grid = readSizes(arguments, kGridFlag),
                                  .block = readSizes(arguments, kBlockFlag),
                                  .counters = statsPath && !isNpu ? &counters : nullptr,
                                  .npu = isNpu ? &npu : nullptr};
    std::string kernelsName;
    if (std::optional<std::string> path = arguments.last(kKernelsFlag)) {
      InputFile file = InputFile::open(*path);
      kernels = file.mapToEnd();
      kernelsName = file.name();
    }
    std::string diagnostics;
    program = holdsDesigns ? sim::readDesigns(source.bytes, name, kernels.bytes, kernelsName,
                                              options, diagnostics)
                           : sim::ReferenceProgram::read(source.bytes, name, options, diagnostics);
    if (!program)
      throw Diagnostics(diagnostics);
  }

  bool hasOptionalInputs() const override { return holdsDesigns; }
  std::string whyResultsAreUnknown() const override { return npu.whyUnknown; }

  std::vector<const sw_function_info *> functions() const override {
    return program->getFunctions();
  }

  void addParameters(const std::string &scope, const std::string &path) override {
    throwIfFailed(program->addParameters(scope, path));
  }

  Invoker open(size_t index) override {
    return [this, call = program->open(index)](std::span<const sw_input> inputs,
                                               std::span<Value> results,
                                               sw_call_statistics &statistics) {
      std::vector<HostTensor> tensors;
      npu.clear();
      Status status = call(inputs, tensors);
      reportOnNpu(statistics);
      throwIfFailed(status);
      if (statsPath)
        writeJson(*statsPath, isNpu ? npu.counters.toJson() : counters.toJson());
      for (size_t i = 0; i < results.size(); ++i) {
        results[i].type.shape = tensors[i].shape;
        results[i].storage = {std::const_pointer_cast<void>(tensors[i].owner),
                              const_cast<char *>(tensors[i].bytes.data())};
      }
    };
  }

private:
  /// Also after a call that has failed.
  void reportOnNpu(sw_call_statistics &statistics) {
    for (const std::string &warning : npu.warnings)
      if (warnings.insert(warning).second)
        printAside("warning: " + warning + "\n");
    if (tracePath)
      writeJson(*tracePath, npu.trace.toJson());
    statistics.operations = static_cast<uint64_t>(2 * npu.counters.macs);
    statistics.device_nanoseconds = static_cast<uint64_t>(1000 * npu.counters.microseconds);
  }

  InputFile::Contents source;
  InputFile::Contents kernels;
  std::optional<std::string> statsPath;
  std::optional<std::string> tracePath;
  bool holdsDesigns;
  bool isNpu;
  sim::npu::Context npu;
  /// Those that have been printed.
  std::set<std::string> warnings;
  sim::GpuCounters counters;
  std::unique_ptr<sim::ReferenceProgram> program;
};

} // namespace

Module interpret(InputFile::Contents source, const std::string &sourceName,
                 const Arguments &arguments) {
  return std::make_shared<InterpretedModule>(std::move(source), sourceName, arguments);
}

bool isDesign(std::string_view source) { return sim::isDesignText(source); }

} // namespace stepwell::tools
