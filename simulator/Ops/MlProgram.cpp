// The globals of the `ml_program` dialect.

#include "simulator/Ops/Globals.h"
#include "simulator/Ops/Ops.h"

#include "mlir/Dialect/MLProgram/IR/MLProgram.h"

namespace stepwell::sim {

static Global findGlobal(Translator &t, Operation *user, SymbolRefAttr name) {
  auto global = dyn_cast<ml_program::GlobalOp>(t.program.lookUp(user, name));
  if (!global)
    unsupported("it does not name a global");
  return {global, global.getValueAttr(), global.getType()};
}

void addMlProgramRules(Rules &rules) {
  rules.addEach<ml_program::GlobalLoadOp, ml_program::GlobalLoadConstOp>(
      [](Translator &t, auto op) { findGlobal(t, op, op.getGlobal()).emitLoad(t, op); });
  rules.add([](Translator &t, ml_program::GlobalStoreOp op) {
    findGlobal(t, op, op.getGlobal()).emitStore(t, op.getValue());
  });
}

} // namespace stepwell::sim
