#include "simulator/SimulatedProgram.h"

#include "compiler/Compilation.h"

namespace stepwell::sim {

SimulatedProgram::SimulatedProgram(const ReferenceOptions &given) {
  prepareContext(context);
  options.stepLimit = given.stepLimit ? given.stepLimit : kDefaultStepLimit;
  options.print = given.print;
}

std::vector<const sw_function_info *> SimulatedProgram::getFunctions() const {
  std::vector<const sw_function_info *> functions;
  functions.reserve(signatures.size());
  for (const auto &signature : signatures)
    functions.push_back(&signature->info());
  return functions;
}

const Signature *SimulatedProgram::declare(FunctionSignature signature) {
  return signatures.emplace_back(std::make_unique<Signature>(std::move(signature))).get();
}

Status SimulatedProgram::reportFaults(const Machine &machine, function_ref<Status()> call) {
  try {
    return call();
  } catch (const Fault &fault) {
    bool hasHint = fault.kind == Fault::Undefined && !machine.firstPoison.empty();
    return {SW_PROGRAM_ERROR,
            fault.describe() +
                (hasHint ? "\nnote: the first poison came from " + machine.firstPoison : "")};
  }
}

Array SimulatedProgram::borrow(const sw_input &input, size_t bytes, Type type) {
  return Array::over(Buffer::borrow({static_cast<const char *>(input.data), bytes}), 0,
                     Element::in(type), {input.shape, input.rank});
}

HostTensor SimulatedProgram::toHostTensor(const Array &dense) {
  return {std::make_shared<Array>(dense),
          {reinterpret_cast<const char *>(dense.buffer->bytes),
           static_cast<size_t>(dense.buffer->size)},
          {dense.sizes.begin(), dense.sizes.end()}};
}

} // namespace stepwell::sim
