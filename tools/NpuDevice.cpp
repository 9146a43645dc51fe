#include "tools/NpuDevice.h"

#include "runtime/NpuDriver.h"
#include "simulator/Npu/Compiled.h"
#include "tools/Console.h"
#include "tools/Flags.h"
#include "tools/OutputFile.h"

namespace stepwell::tools {
namespace {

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

/// Host code and the CPU's kernels are native, and only designs are simulated.
class SimulatedModule : public LoadedProgram {
public:
  SimulatedModule(std::shared_ptr<NpuReport> report, Module module)
      : report(std::move(report)), module(std::move(module)) {}

  std::vector<const sw_function_info *> functions() const override { return module->functions(); }
  void addParameters(const std::string &scope, const std::string &path) override {
    module->addParameters(scope, path);
  }
  std::string target() const override { return module->target(); }
  std::string whyResultsAreUnknown() const override { return report->context.whyUnknown; }
  std::optional<double> simulatedMilliseconds() const override {
    return report->context.counters.microseconds / 1000;
  }

  Invoker open(size_t index) override {
    return [this, call = module->open(index)](std::span<const sw_input> inputs,
                                              std::span<Value> results,
                                              sw_call_statistics &statistics) {
      report->watch([&] { call(inputs, results, statistics); }, statistics);
    };
  }

private:
  std::shared_ptr<NpuReport> report;
  Module module;
};

} // namespace

void writeJson(const std::string &path, const std::string &json) {
  OutputFile file(path);
  file.write(json + "\n");
  file.commit();
}

NpuReport::NpuReport(const Arguments &arguments)
    : context{readNpuSettings(arguments)}, statsPath(arguments.last(kStatsFlag)),
      tracePath(arguments.last(kTraceFlag)) {}

void NpuReport::reportProgress() {
  for (const std::string &warning : context.warnings)
    if (warnings.insert(warning).second)
      printAside("warning: " + warning + "\n");
  if (tracePath)
    writeJson(*tracePath, context.trace.toJson());
}

void NpuReport::watch(const std::function<void()> &call, sw_call_statistics &statistics) {
  context.clear();
  try {
    call();
  } catch (const Error &) {
    reportProgress();
    throw;
  }
  reportProgress();
  if (statsPath)
    writeJson(*statsPath, context.counters.toJson());
  // A program has counted its own, without the padding.
  if (statistics.operations == 0)
    statistics.operations = static_cast<uint64_t>(2 * context.counters.macs);
  statistics.device_nanoseconds = static_cast<uint64_t>(1000 * context.counters.microseconds);
}

std::shared_ptr<NpuReport> attachNpuSimulator(const Arguments &arguments) {
  auto report = std::make_shared<NpuReport>(arguments);
  auto limit = static_cast<uint64_t>(arguments.integer(kStepLimitFlag, 1, INT64_MAX).value_or(0));
  setDesignRunner([report, limit](std::string_view design, std::span<void *const> buffers) {
    return sim::npu::runCompiledDesign(design, buffers, report->context, limit);
  });
  return report;
}

Module watchOnNpu(std::shared_ptr<NpuReport> report, Module module) {
  return std::make_shared<SimulatedModule>(std::move(report), std::move(module));
}

Module simulateNpu(const Arguments &arguments, const std::function<Module()> &load) {
  std::shared_ptr<NpuReport> report = attachNpuSimulator(arguments);
  return watchOnNpu(report, load());
}

} // namespace stepwell::tools
