// The runtime's C API with owners for its handles and exceptions for its errors.

#ifndef STEPWELL_TOOLS_RUNTIME_H
#define STEPWELL_TOOLS_RUNTIME_H

#include "tools/Value.h"

#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace stepwell::tools {

using Device = std::shared_ptr<sw_device>;
using Module = std::shared_ptr<sw_module>;

/// `threads` may be zero, for the runtime's default.
Device openDevice(const std::string &name, size_t threads);

/// Takes memory from the device's own allocator, which aligns it and asks for huge pages.
Allocator allocatorOf(const Device &device);

Module loadModuleFile(const Device &device, const std::string &path);
Module loadModuleBytes(const Device &device, std::string_view bytes);
void addParameters(const Module &module, const std::string &scope, const std::string &path);

std::vector<const sw_function_info *> functionsOf(const Module &module);

/// A function with a context of its own, ready to be called many times.
class Callable {
public:
  /// With no `name`, the module must have exactly one function.
  Callable(const Module &module, const std::optional<std::string> &name);

  const sw_function_info &info() const { return *function; }

  struct Outcome {
    std::vector<Value> results;
    sw_call_statistics statistics;
    /// The time inside the runtime's call, which allocates the results.
    double milliseconds;
  };
  Outcome call(const std::vector<Value> &inputs) const;

private:
  std::shared_ptr<sw_context> context;
  size_t index = 0;
  const sw_function_info *function;
};

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_RUNTIME_H
