// Calls a function from outside, whatever phase has made of its type.

#ifndef STEPWELL_SIMULATOR_ENTRY_H
#define STEPWELL_SIMULATOR_ENTRY_H

#include "compiler/Dialect/Sw.h"
#include "simulator/Interpreter/Program.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace stepwell::sim {

/// An argument as a caller sees it: a ranked tensor's type, or a scalar's.
struct Port {
  std::string name;
  Type type;
};

/// A memref, a vector or an imported buffer view counts as a tensor. Throws for a type that no
/// caller could give.
std::vector<Port> getInputPorts(FunctionOpInterface function);
/// Likewise for one argument, or one operand of a return.
Type getPortType(Value value);
/// Any op that gives the function's results. Null if it never returns.
Operation *findReturn(FunctionOpInterface function);

/// Describes ports as a signature's arguments or results. No two sizes need agree.
SmallVector<sw::ValueSignatureAttr> describePorts(ArrayRef<Port> ports);
/// The signature that Input recorded, without the arguments and results that stand for globals.
/// Null if there is none, and for the initializer, which no caller sees.
sw::SignatureAttr getCallersSignature(Operation *function);

/// A tensor's bytes as elements of another type of the same width.
Array reinterpret(const Array &tensor, const Element &element);

/// Runs the initializers beside `function`, if this machine has not, and then the function.
///
/// Each input is a tensor, of rank 0 for a scalar, and is never changed. Its bytes are taken as the
/// argument's element type, which must be as wide. Adds to `machine.observations` each result, as
/// "result N", and then each memref argument that is not in a variant's host code, as "argument N".
/// Undefined elements in those are left for the caller to judge.
void callEntry(Machine &machine, FunctionOpInterface function, ArrayRef<Array> inputs);

/// If the module holds ops that only Input's readers know, such as TOSA's, returns a copy in which
/// they are converted, and sets `readers` to the passes that did it. Otherwise returns null. Throws
/// if they fail.
OwningOpRef<ModuleOp> convertForeignOps(ModuleOp module, std::string &readers);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_ENTRY_H
