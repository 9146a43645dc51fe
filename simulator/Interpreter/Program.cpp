#include "simulator/Interpreter/Program.h"

#include "simulator/Interpreter/Translator.h"

#include "llvm/ADT/ScopeExit.h"

namespace stepwell::sim {

/// Calls nest on the process's own stack.
constexpr int kDeepestCall = 1000;

std::vector<Datum> Function::call(Machine &machine, std::vector<Datum> values) const {
  if (failure)
    throw *failure; // NOLINT(bugprone-exception-copy-constructor-throws)
  if (values.size() != arguments.size())
    illegal(Twine(values.size()) + " values are passed for " + Twine(arguments.size()) +
            " arguments");
  ++machine.callDepth;
  llvm::scope_exit leave([&] { --machine.callDepth; });
  if (machine.callDepth > kDeepestCall)
    unsupported("calls nest deeper than the limit of " + Twine(kDeepestCall));

  Frame frame(machine, initialCells, arrayCount);
  for (auto [slot, value] : llvm::zip_equal(arguments, values))
    frame.set(slot, std::move(value));
  body(frame);
  values.clear();
  for (const Slot &slot : results)
    values.push_back(frame.get(slot));
  return values;
}

const Function &Program::getFunction(Region &region) {
  // A recursive call finds the function while it is still being translated.
  if (auto found = functions.find(&region); found != functions.end()) {
    if (found->second->failure)
      throw *found->second->failure; // NOLINT(bugprone-exception-copy-constructor-throws)
    return *found->second;
  }
  if (region.empty())
    unsupported("this function has no body");
  Function &function = *(functions[&region] = std::make_unique<Function>());
  try {
    Translator translator(*this, function);
    llvm::append_range(function.arguments, translator.slots(region.getArguments()));
    for (Block &block : region) {
      if (block.getNumSuccessors() > 0 || !block.mightHaveTerminator())
        continue;
      for (Type type : block.getTerminator()->getOperandTypes())
        function.results.push_back(translator.temporarySlot(type));
      break;
    }
    function.body = translator.region(region, function.results);
  } catch (const Fault &fault) {
    function.failure = fault;
    throw;
  }
  return function;
}

Operation *Program::lookUp(Operation *user, SymbolRefAttr name) {
  Operation *found = symbols.lookupNearestSymbolFrom(user, name);
  if (!found)
    unsupported("the symbol @" + name.getLeafReference().getValue() + " is missing");
  return found;
}

} // namespace stepwell::sim
