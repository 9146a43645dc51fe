// A global that holds a tensor or a number, in any dialect.

#ifndef STEPWELL_SIMULATOR_OPS_GLOBALS_H
#define STEPWELL_SIMULATOR_OPS_GLOBALS_H

#include "simulator/Interpreter/Translator.h"

namespace stepwell::sim {

/// What `@sw.initializer` returned, as calls have since replaced it.
struct InitializerResults {
  std::vector<Array> values;
};

/// As `Machine::getConstant`, and for the initializer's results too.
Array getData(Machine &machine, Attribute value, ShapedType type);

struct Global {
  Datum &get(Machine &machine) const;
  void emitLoad(Translator &t, Value result) const;
  void emitStore(Translator &t, Value value) const;

  Operation *declaration;
  /// Null for zeros, with 0 for each dynamic size.
  Attribute initial;
  Type type;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_OPS_GLOBALS_H
