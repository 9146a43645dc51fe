// Stepwell as a job, through its public C API.

#include "bench/worker/Job.h"
#include "stepwell/runtime.h"

#include <memory>
#include <stdexcept>

namespace stepwell::bench {

static void check(sw_status status) {
  if (!status)
    return;
  std::string message = sw_status_message(status);
  sw_status_release(status);
  throw std::runtime_error(message);
}

Job makeStepwell(const Setup &setup) {
  sw_device_options options{.struct_size = sizeof(options),
                            .threads = static_cast<size_t>(setup.number("threads"))};
  sw_device *device = nullptr;
  sw_module *module = nullptr;
  sw_context *context = nullptr;
  size_t function = 0;
  check(sw_device_open(setup.text("device").c_str(), &options, &device));
  check(sw_module_load_file(device, setup.text("module").c_str(), &module));
  check(sw_module_find_function(module, "main", &function));
  check(sw_context_create(module, &context));

  const sw_function_info *signature = sw_module_function_at(module, function);
  std::vector<sw_input> inputs;
  for (size_t index = 0; index < signature->argument_count; ++index) {
    const Operand &operand = setup.operands.at(index);
    inputs.push_back({.struct_size = sizeof(sw_input),
                      .element_type = signature->arguments[index]->element_type,
                      .rank = operand.shape.size(),
                      .shape = operand.shape.data(),
                      .data = operand.buffer.data(),
                      .size = operand.buffer.size()});
  }
  sw_output output{
      .struct_size = sizeof(output), .data = setup.result.data(), .capacity = setup.result.size()};
  if (setup.text("clock") == "device") {
    auto seconds = std::make_shared<double>();
    auto call = [=]() mutable {
      sw_call_statistics statistics{.struct_size = sizeof(statistics)};
      sw_call_options wanted{.struct_size = sizeof(wanted), .statistics = &statistics};
      check(sw_call(context, function, inputs.data(), inputs.size(), &output, 1, &wanted));
      if (statistics.device_nanoseconds == 0)
        throw std::runtime_error("this device has no clock of its own");
      *seconds += static_cast<double>(statistics.device_nanoseconds) / 1e9;
    };
    return {"", sw_version(), call, [=] { return *seconds; }};
  }
  return {"", sw_version(), [=]() mutable {
            check(sw_call(context, function, inputs.data(), inputs.size(), &output, 1, nullptr));
          }};
}

} // namespace stepwell::bench
