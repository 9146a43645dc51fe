// Turns a `--target=cpu:...` into an architecture and a set of features.

#ifndef STEPWELL_COMPILER_TARGET_CPUTARGET_H
#define STEPWELL_COMPILER_TARGET_CPUTARGET_H

#include "compiler/Target/Target.h"

#include "llvm/Support/Error.h"

#include <memory>

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace stepwell {

/// `chip` is empty for this machine. Of its features, it keeps only those that the runtime can
/// verify before it loads a module.
llvm::Expected<sw::TargetAttr> resolveCpuTarget(MLIRContext *context, StringRef name,
                                                StringRef chip, ArrayRef<StringRef> added);

bool isKnownCpu(StringRef architecture, ArrayRef<StringRef> features);

/// Generates code for the baseline of the target's architecture, unless a function asks for more.
std::unique_ptr<llvm::TargetMachine> createTargetMachine(sw::TargetAttr target);

} // namespace stepwell

#endif // STEPWELL_COMPILER_TARGET_CPUTARGET_H
