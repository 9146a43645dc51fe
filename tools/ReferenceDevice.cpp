// `--device=reference` and `--device=sim`: the interpreter, behind the interface of a loaded
// module.

#include "simulator/DesignProgram.h"
#include "tools/Commands.h"
#include "tools/Console.h"
#include "tools/Flags.h"
#include "tools/NpuDevice.h"
#include "tools/Runtime.h"

#include <charconv>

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

class InterpretedModule : public LoadedProgram {
public:
  InterpretedModule(InputFile::Contents text, const std::string &name, const Arguments &arguments)
      : source(std::move(text)), statsPath(arguments.last(kStatsFlag)),
        holdsDesigns(isDesign(source.bytes)), npu(arguments) {
    sim::ReferenceOptions options{.stepLimit = static_cast<uint64_t>(
                                      arguments.integer(kStepLimitFlag, 1, INT64_MAX).value_or(0)),
                                  .print = arguments.isOn(kJsonFlag) ? printAside : print,
                                  .target = arguments.last(kTargetFlag).value_or(""),
                                  .pinned = readPinnedSizes(arguments, source.bytes),
                                  .tuning = readTuning(arguments),
                                  .grid = readSizes(arguments, kGridFlag),
                                  .block = readSizes(arguments, kBlockFlag),
                                  .counters = statsPath && !holdsDesigns ? &counters : nullptr,
                                  .npu = holdsDesigns ? &npu.context : nullptr};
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
    printAside(diagnostics);
  }

  bool hasOptionalInputs() const override { return holdsDesigns; }
  std::string whyResultsAreUnknown() const override { return npu.context.whyUnknown; }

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
      auto run = [&] { throwIfFailed(call(inputs, tensors)); };
      holdsDesigns ? npu.watch(run, statistics) : run();
      if (statsPath && !holdsDesigns)
        writeJson(*statsPath, counters.toJson());
      for (size_t i = 0; i < results.size(); ++i) {
        results[i].type.shape = tensors[i].shape;
        results[i].storage = {std::const_pointer_cast<void>(tensors[i].owner),
                              const_cast<char *>(tensors[i].bytes.data())};
      }
    };
  }

private:
  InputFile::Contents source;
  InputFile::Contents kernels;
  std::optional<std::string> statsPath;
  bool holdsDesigns;
  NpuReport npu;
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
