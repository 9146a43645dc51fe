// Wraps the runtime's C API.

#include "tools/Runtime.h"

#include "tools/Error.h"
#include "tools/Stopwatch.h"

namespace stepwell::tools {
namespace {

void throwOnError(sw_status status, const std::string &hint = "") {
  std::unique_ptr<sw_error, decltype(&sw_status_release)> owner(status, sw_status_release);
  if (status)
    throw Error(sw_status_message(status) + hint);
}

/// Calls a function of the C API whose last parameter receives a handle, and takes that handle.
template <typename Handle, typename Create, typename... Args>
std::shared_ptr<Handle> own(void (*release)(Handle *), Create create, Args... args) {
  Handle *handle = nullptr;
  throwOnError(create(args..., &handle));
  return {handle, release};
}

std::shared_ptr<char> dataOf(const std::shared_ptr<sw_buffer> &buffer) {
  return {buffer, static_cast<char *>(sw_buffer_data(buffer.get()))};
}

class NativeModule : public LoadedProgram {
public:
  explicit NativeModule(std::shared_ptr<sw_module> module) : module(std::move(module)) {}

  std::vector<const sw_function_info *> functions() const override {
    std::vector<const sw_function_info *> all;
    while (const sw_function_info *function = sw_module_function_at(module.get(), all.size()))
      all.push_back(function);
    return all;
  }

  void addParameters(const std::string &scope, const std::string &path) override {
    throwOnError(sw_module_add_parameters(module.get(), scope.c_str(), path.c_str()));
  }

  Invoker open(size_t index) override {
    return [index, context = own(sw_context_release, sw_context_create, module.get())](
               std::span<const sw_input> inputs, std::span<Value> results,
               sw_call_statistics &statistics) {
      std::vector<sw_output> outputs;
      outputs.reserve(results.size());
      for (Value &result : results)
        outputs.push_back({.struct_size = sizeof(sw_output),
                           .allocate = true,
                           .shape = result.type.shape.data()});
      sw_call_options options{.struct_size = sizeof(options), .statistics = &statistics};
      throwOnError(sw_call(context.get(), index, inputs.data(), inputs.size(), outputs.data(),
                           outputs.size(), &options));
      for (size_t i = 0; i < outputs.size(); ++i)
        results[i].storage = dataOf({outputs[i].buffer, sw_buffer_release});
    };
  }

  std::string target() const override {
    for (size_t i = 0; const sw_variant_info *variant = sw_module_variant_at(module.get(), i); ++i)
      if (variant->is_loaded)
        return variant->target;
    return "";
  }

  std::vector<std::string> deviceKinds() const override {
    std::vector<std::string> kinds;
    while (const sw_variant_info *variant = sw_module_variant_at(module.get(), kinds.size()))
      kinds.emplace_back(variant->device);
    return kinds;
  }

private:
  std::shared_ptr<sw_module> module;
};

size_t findIndex(const Module &module, const std::optional<std::string> &name) {
  std::vector<std::string> names;
  for (const sw_function_info *function : module->functions())
    names.emplace_back(function->name);
  if (names.empty())
    throw Error("there is no public function to call");
  if (!name && names.size() > 1)
    throw Error("choose a function with --function; the functions are " + join(names));
  size_t index = name ? std::ranges::find(names, *name) - names.begin() : 0;
  if (index == names.size())
    throw Error("unknown function " + quote(*name) + "; the module has: " + join(names));
  return index;
}

} // namespace

Device openDevice(const std::string &name, size_t threads) {
  sw_device_options options{.struct_size = sizeof(options), .threads = threads};
  sw_device *device = nullptr;
  sw_status status = sw_device_open(name.c_str(), &options, &device);
  throwOnError(status,
               sw_status_code(status) == SW_NOT_FOUND
                   ? "; 'stepwell' also runs programs with --device=sim or --device=reference"
                   : "");
  return {device, sw_device_release};
}

Allocator allocatorOf(const Device &device) {
  return [device](size_t bytes) {
    return dataOf(own(sw_buffer_release, sw_buffer_allocate, device.get(), bytes));
  };
}

Module loadModuleFile(const Device &device, const std::string &path) {
  return std::make_shared<NativeModule>(
      own(sw_module_release, sw_module_load_file, device.get(), path.c_str()));
}

Module loadModuleBytes(const Device &device, std::string_view bytes) {
  return std::make_shared<NativeModule>(
      own(sw_module_release, sw_module_load_memory, device.get(), bytes.data(), bytes.size()));
}

Callable::Callable(const Module &module, const std::optional<std::string> &name) : module(module) {
  size_t index = findIndex(module, name);
  function = module->functions()[index];
  invoke = module->open(index);
}

Callable::Outcome Callable::call(const std::vector<Value> &values) const {
  std::vector<sw_input> inputs;
  inputs.reserve(values.size());
  for (const Value &value : values)
    inputs.push_back({.struct_size = sizeof(sw_input),
                      .element_type = value.type.element,
                      .rank = value.type.shape.size(),
                      .shape = value.type.shape.data(),
                      .data = value.data(),
                      .size = value.type.byteSize()});

  Outcome outcome{.results = std::vector<Value>(function->result_count),
                  .statistics = {.struct_size = sizeof(sw_call_statistics)}};
  for (size_t i = 0; i < outcome.results.size(); ++i)
    outcome.results[i].type = Type::of(*function->results[i]);
  Stopwatch stopwatch;
  invoke(inputs, outcome.results, outcome.statistics);
  outcome.milliseconds = stopwatch.milliseconds();
  return outcome;
}

} // namespace stepwell::tools
