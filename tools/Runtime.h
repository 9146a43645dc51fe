// The runtime's C API with owners for its handles and exceptions for its errors.

#ifndef STEPWELL_TOOLS_RUNTIME_H
#define STEPWELL_TOOLS_RUNTIME_H

#include "tools/Value.h"

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace stepwell::tools {

using Device = std::shared_ptr<sw_device>;

/// A module on the runtime, or a program on the interpreter.
class LoadedProgram {
public:
  /// Makes one call. Each result comes with its type, and gets its dynamic sizes and its storage.
  using Invoker = std::function<void(std::span<const sw_input>, std::span<Value> results,
                                     sw_call_statistics &)>;

  virtual ~LoadedProgram() = default;
  virtual std::vector<const sw_function_info *> functions() const = 0;
  virtual void addParameters(const std::string &scope, const std::string &path) = 0;
  /// The function, with globals of its own. It must not outlive the program.
  virtual Invoker open(size_t index) = 0;
  /// The target of the variant that runs. Empty for the interpreter.
  virtual std::string target() const { return ""; }
  /// The kind of device that each variant is for.
  virtual std::vector<std::string> deviceKinds() const { return {}; }
  /// Whether inputs that are left out are zeros, as they are for a design for the NPU.
  virtual bool hasOptionalInputs() const { return false; }
  /// On the NPU's simulator: its estimate for the call so far.
  virtual std::optional<double> simulatedMilliseconds() const { return std::nullopt; }
  /// Why the results of the last call mean nothing. Empty if they are the real ones.
  virtual std::string whyResultsAreUnknown() const { return ""; }
};
using Module = std::shared_ptr<LoadedProgram>;

/// `threads` may be zero, for the runtime's default.
Device openDevice(const std::string &name, size_t threads);

/// Takes memory from the device's own allocator, which aligns it and asks for huge pages.
Allocator allocatorOf(const Device &device);

/// With a null `device`, these give a module that can only be described.
Module loadModuleFile(const Device &device, const std::string &path);
Module loadModuleBytes(const Device &device, std::string_view bytes);

/// A function with a context of its own, ready to be called many times.
class Callable {
public:
  /// With no `name`, the module must have exactly one function.
  Callable(const Module &module, const std::optional<std::string> &name);

  const sw_function_info &info() const { return *function; }
  const LoadedProgram &program() const { return *module; }

  struct Outcome {
    std::vector<Value> results;
    sw_call_statistics statistics;
    /// The time inside the runtime's call, which allocates the results.
    double milliseconds;
  };
  Outcome call(const std::vector<Value> &inputs) const;

private:
  Module module;
  LoadedProgram::Invoker invoke;
  const sw_function_info *function;
};

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_RUNTIME_H
