// A module's functions, each translated once and then run any number of times.

#ifndef STEPWELL_SIMULATOR_INTERPRETER_PROGRAM_H
#define STEPWELL_SIMULATOR_INTERPRETER_PROGRAM_H

#include "simulator/Interpreter/Frame.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/SymbolTable.h"

namespace stepwell::sim {

/// The body of a function, or any other region that uses no value from outside.
struct Function {
  /// Returns the operands of the terminator that leaves the region.
  std::vector<Datum> call(Machine &machine, std::vector<Datum> values) const;

  std::vector<Slot> arguments;
  std::vector<Slot> results;
  std::vector<Cell> initialCells;
  size_t arrayCount = 0;
  Step body;
  /// Why it could not be translated.
  std::optional<Fault> failure;
};

class Translator;

/// A model of a machine that takes part in translating one program, to give ops a cost or a meaning
/// that only it knows.
class Extension {
public:
  virtual ~Extension() = default;
  /// May emit steps that run before those of the block's ops.
  virtual void beginBlock(Translator &t, Block &block) = 0;
  /// False leaves `op` to its usual rule, after any steps that this has emitted.
  virtual bool translate(Translator &t, Operation *op) = 0;
};

class Program {
public:
  /// `module` must have been verified, and must not change or end while this lives.
  explicit Program(ModuleOp module) : module(module) {}

  /// Translates it and all that it calls. Throws if any of their ops cannot be run.
  const Function &getFunction(Region &region);
  /// Throws if the module lacks it.
  Operation *lookUp(Operation *user, SymbolRefAttr name);

  ModuleOp module;
  /// It may be null.
  Extension *extension = nullptr;
  /// For `Machine::getConstant`.
  DenseMap<Attribute, Array> constants;

private:
  SymbolTableCollection symbols;
  DenseMap<Region *, std::unique_ptr<Function>> functions;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_INTERPRETER_PROGRAM_H
