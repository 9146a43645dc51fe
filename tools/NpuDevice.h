// The NPU simulator as the commands use it.

#ifndef STEPWELL_TOOLS_NPUDEVICE_H
#define STEPWELL_TOOLS_NPUDEVICE_H

#include "simulator/Npu/Context.h"
#include "tools/CommandLine.h"
#include "tools/Runtime.h"

#include <set>

namespace stepwell::tools {

void writeJson(const std::string &path, const std::string &json);

/// Reads the simulator's flags, and gives what they ask for.
class NpuReport {
public:
  explicit NpuReport(const Arguments &arguments);

  /// Makes one call. Warnings and the trace are given even if it throws.
  void watch(const std::function<void()> &call, sw_call_statistics &statistics);

  sim::npu::Context context;

private:
  void reportProgress();

  std::optional<std::string> statsPath;
  std::optional<std::string> tracePath;
  /// Those that have been printed.
  std::set<std::string> warnings;
};

/// Gives the runtime its device "npu", until the end of the process.
std::shared_ptr<NpuReport> attachNpuSimulator(const Arguments &arguments);

/// Makes the calls of a module on that device report to `report`.
Module watchOnNpu(std::shared_ptr<NpuReport> report, Module module);

/// `load` may open that device, and loads a module on it.
Module simulateNpu(const Arguments &arguments, const std::function<Module()> &load);

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_NPUDEVICE_H
