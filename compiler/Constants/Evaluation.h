// Computes tensors at compile time, with the compiler itself: the work becomes a small module,
// which is compiled for this machine and called.

#ifndef STEPWELL_COMPILER_CONSTANTS_EVALUATION_H
#define STEPWELL_COMPILER_CONSTANTS_EVALUATION_H

#include "compiler/Dialect/Index.h"

namespace stepwell {

/// `build` emits ops as input leaves them, and gives tensors of static shape. This fails, with no
/// diagnostic, if they fail a check or cannot run here: the caller then leaves the work for later.
FailureOr<SmallVector<ElementsAttr>> evaluate(Location location,
                                              function_ref<Values(Emitter &)> build);

/// Whether `module` is one that `evaluate` is compiling. Its work must stay where it is.
bool isBeingEvaluated(ModuleOp module);

/// Whether `op`, with all inside it, is sure to end, and gives the same for every target and every
/// parameter file.
bool canEvaluate(Operation *op);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CONSTANTS_EVALUATION_H
