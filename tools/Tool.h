// What tells `stepwell` from `stepwell-run`, and the entry point that they share.

#ifndef STEPWELL_TOOLS_TOOL_H
#define STEPWELL_TOOLS_TOOL_H

#include "tools/CommandLine.h"
#include "tools/InputFile.h"
#include "tools/Runtime.h"

#include <string>
#include <string_view>
#include <vector>

namespace stepwell::tools {

/// The way to the compiler, for code that must link without it.
struct CompilerHooks {
  /// Called once, before any command runs.
  void (*configure)(const Arguments &arguments);
  /// Gives the bytes of a module file. It first offers `reuse` the path of any that the cache
  /// holds, and gives nothing if that throws no `Error`.
  std::optional<std::string> (*compile)(std::string_view source, const std::string &sourceName,
                                        const Arguments &arguments,
                                        const std::function<void(const std::string &)> &reuse);
  /// Whether the source is an ONNX model, whose sizes `--dim` pins.
  bool (*isModel)(std::string_view source);
  /// Whether the source is that of `aie.device` designs, which only the simulator runs.
  bool (*isDesign)(std::string_view source);
  /// Reads designs, or a program for `--device=reference` or for `--device=sim` with its one
  /// `--target`.
  Module (*interpret)(InputFile::Contents source, const std::string &sourceName,
                      const Arguments &arguments);
  /// See NpuDevice.h.
  Module (*simulateNpu)(const Arguments &arguments, const std::function<Module()> &load);
  std::string (*version)();
};

struct Tool {
  std::string_view name;
  std::string_view summary;
  std::vector<Command> commands;
  /// The command to run when the first word names none. May be empty.
  std::string_view defaultCommand;
  /// Null if it runs modules only.
  const CompilerHooks *compiler = nullptr;

  /// Those of the command's flags that mean something in this tool, and `--help`.
  std::vector<const Flag *> flagsOf(const Command &command) const;
};

/// Does all that `main` does. Returns 0 or 1.
int runTool(const Tool &tool, int argc, char **argv);

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_TOOL_H
