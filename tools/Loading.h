// From the command line to a device, and to a module loaded on it.

#ifndef STEPWELL_TOOLS_LOADING_H
#define STEPWELL_TOOLS_LOADING_H

#include "tools/Runtime.h"
#include "tools/Tool.h"

#include <string>

namespace stepwell::tools {

inline constexpr std::string_view kReferenceDevice = "reference";
inline constexpr std::string_view kSimulatorDevice = "sim";
/// What the runtime calls the CPU with the simulator's NPU beside it.
inline constexpr std::string_view kNpuDevice = "npu";

/// What `--device`, or else `--target`, names. Nothing if they leave the choice open.
std::optional<std::string> chooseDevice(const Arguments &arguments);
/// Whether that is the interpreter or the simulator.
bool isInterpreted(const Arguments &arguments);

/// Whether `--target` is one NPU.
bool targetsNpu(const Arguments &arguments);

/// The same flags, with the `--target` that `--device` implies for a program.
Arguments withImpliedTarget(Arguments arguments);

/// Opens the device that `--device`, or else `--target`, and `--threads` ask for. For the
/// interpreter and the simulator that is the CPU.
Device openDevice(const Arguments &arguments);

struct LoadedModule {
  Module module;
  /// Zero if the file was a module already, or the cache held one.
  double compileMilliseconds = 0;
  /// Whether `--dim` has made sizes static.
  bool areDimsPinned = false;
};

/// Loads the file at `path`, which is compiled first if its content is not a module's, and gives it
/// the files of `--parameters`. `device` is from `openDevice`; if no flag chose it and the module
/// has no variant for it, it is replaced by the module's own.
LoadedModule loadFile(const Tool &tool, const Arguments &arguments, Device &device,
                      const std::string &path);

/// The function that `--function` asks for.
Callable findFunction(const Arguments &arguments, const Module &module);

/// The values of `--input`, and then those of `--push_constants` by their arguments' names.
std::vector<std::string> listInputs(const Arguments &arguments, const sw_function_info &function);

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_LOADING_H
