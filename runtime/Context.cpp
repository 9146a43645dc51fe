// Globals of static shape are one buffer, which host code changes in place. One of dynamic shape is
// a tensor that a function takes after the caller's arguments and returns after its results.

#include "runtime/Context.h"

#include "runtime/CallerStruct.h"

namespace stepwell {

Status Context::open(Device &device, CallPool &pool, Module &opened) {
  calls = &pool;
  module = &opened;
  size_t initializer = opened.exportedCount();
  Weights &weights = opened.weights;
  STEPWELL_TRY(
      weights.prepare(device, opened.signature(initializer), [&](std::span<sw_output> results) {
        return pool.run(opened, globals, {initializer, nullptr, 0, results.data(), results.size()});
      }));
  dynamicGlobals = weights.dynamicGlobals();
  return weights.createGlobals(device, globals);
}

Status Context::call(const CallRequest &request) {
  const ExportedFunction *function = module->exported(request.function);
  if (!function)
    return {SW_NOT_FOUND, "the module has no function number " + std::to_string(request.function)};
  if (!function->signature->info().uses_globals)
    return calls->run(*module, globals, request);

  if (isTorn)
    return {SW_INVALID_ARGUMENT, "another thread was using this context's globals when the "
                                 "process forked; create a new context"};
  std::scoped_lock turn(mutex);
  if (function->reads.empty() && function->writes.empty())
    return calls->run(*module, globals, request);
  return callWithDynamicGlobals(*function, request);
}

Status Context::callWithDynamicGlobals(const ExportedFunction &function, CallRequest request) {
  STEPWELL_TRY(function.signature->checkCounts(request.inputCount, request.outputCount));
  const sw_function_info &whole = module->signature(request.function)->info();
  std::vector<sw_input> inputs;
  for (const sw_input *input = request.inputs; inputs.size() < request.inputCount;
       input = nextStruct(input)) {
    STEPWELL_TRY(checkStruct(*input, "sw_input"));
    inputs.emplace_back(*input).struct_size = sizeof(sw_input);
  }
  for (int64_t global : function.reads) {
    const HostTensor &value = dynamicGlobals[global];
    inputs.push_back({sizeof(sw_input), whole.arguments[inputs.size()]->element_type,
                      value.shape.size(), value.shape.data(), value.bytes.data(),
                      value.bytes.size()});
  }

  std::vector<sw_output> outputs;
  for (sw_output *output = request.outputs; outputs.size() < request.outputCount;
       output = nextStruct(output))
    outputs.emplace_back(*output).struct_size = sizeof(sw_output);
  std::vector<HostTensor> written(function.writes.size());
  for (HostTensor &value : written) {
    value.shape.resize(whole.results[outputs.size()]->rank);
    outputs.push_back(
        {.struct_size = sizeof(sw_output), .allocate = true, .shape = value.shape.data()});
  }

  Status status = calls->run(*module, globals,
                             {request.function, inputs.data(), inputs.size(), outputs.data(),
                              outputs.size(), request.cancellation, request.statistics});
  for (size_t i = 0; i < request.outputCount; ++i, request.outputs = nextStruct(request.outputs)) {
    request.outputs->size = outputs[i].size;
    request.outputs->buffer = outputs[i].buffer;
  }
  STEPWELL_TRY(std::move(status));
  adoptBuffers(std::span(outputs).subspan(request.outputCount), written);
  for (size_t i = 0; i < written.size(); ++i)
    dynamicGlobals[function.writes[i]] = std::move(written[i]);
  return {};
}

} // namespace stepwell
