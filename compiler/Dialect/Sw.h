// The `sw` dialect: its attributes and ops, and the few questions that every phase asks of them.

#ifndef STEPWELL_COMPILER_DIALECT_SW_H
#define STEPWELL_COMPILER_DIALECT_SW_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "compiler/Dialect/SwDialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "compiler/Dialect/SwAttrs.h.inc"

#define GET_OP_CLASSES
#include "compiler/Dialect/SwOps.h.inc"

namespace stepwell {

// The whole compiler is written in MLIR's terms.
using namespace mlir;

/// The target of the variant that `op` is or is in. Null outside a variant.
sw::TargetAttr getTarget(Operation *op);

/// The module of a variant's kernels. Null before flow has made it.
ModuleOp getKernelsModule(ModuleOp variant);

/// Checks that a variant has its kernels' module, and that each dispatch fits its kernel.
LogicalResult verifyDispatches(ModuleOp variant);

/// The op that gives a kernel's results: its last computation. Null once that is loops.
Operation *getRootOp(sw::KernelOp kernel);

/// The op that a kernel's schedule is about: its last reduction, or else its root.
Operation *getMainOp(sw::KernelOp kernel);

/// In a kernel whose arguments are buffers: the buffer that holds `tensor`, or is to receive it.
/// Null for a tensor that is only computed on the way.
Value getBuffer(Value tensor);

/// Whether `op` gives the elements of its first operand in the same order. It may be null.
bool isReshape(Operation *op);

/// The tensor that a chain of destination-style ops ending in `tensor` starts from. It has the same
/// sizes.
Value getFirstDestination(Value tensor);

/// A tensor's encoding or a buffer's layout. Null if it is not packed.
sw::PackedAttr getPacking(Type type);

/// The type of the buffer that holds a tensor. Any other type is returned as it is.
Type getBufferType(Type type);

/// "file:line:column", for messages that a module prints when it runs.
std::string describeLocation(Location location);

} // namespace stepwell

#endif // STEPWELL_COMPILER_DIALECT_SW_H
