// Turns a `--target=cpu:...` into an architecture and a set of features.

#ifndef STEPWELL_COMPILER_TARGET_CPUTARGET_H
#define STEPWELL_COMPILER_TARGET_CPUTARGET_H

#include "compiler/Compiler.h"
#include "compiler/Dialect/Sw.h"

#include "llvm/Support/Error.h"

#include <memory>

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace stepwell {

/// Takes `cpu` or `cpu:CHIP`, then any number of `+FEATURE`. Of the chip's features, it keeps only
/// those that the runtime can verify before it loads a module.
llvm::Expected<sw::TargetAttr> resolveTarget(MLIRContext *context, StringRef name);

/// Reports a target in hand-written IR that `resolveTarget` could not have made.
LogicalResult verifyTarget(ModuleOp variant);

SmallVector<StringRef> getFeatures(sw::TargetAttr target);

/// Generates code for the baseline of the target's architecture, unless a function asks for more.
std::unique_ptr<llvm::TargetMachine> createTargetMachine(sw::TargetAttr target);

} // namespace stepwell

#endif // STEPWELL_COMPILER_TARGET_CPUTARGET_H
