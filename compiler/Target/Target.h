// Turns a value of `--target` into the attribute of a variant.

#ifndef STEPWELL_COMPILER_TARGET_TARGET_H
#define STEPWELL_COMPILER_TARGET_TARGET_H

#include "compiler/Dialect/Sw.h"

#include "llvm/Support/Error.h"

namespace stepwell {

/// Takes `FAMILY` or `FAMILY:CHIP`, then any number of `+FEATURE`.
llvm::Expected<sw::TargetAttr> resolveTarget(MLIRContext *context, StringRef name);
llvm::Error makeUnknownTargetError(StringRef name);

/// Reports a target in hand-written IR that `resolveTarget` could not have made.
LogicalResult verifyTarget(ModuleOp variant);

/// `target` may be null.
inline bool isGpu(sw::TargetAttr target) {
  return target && target.getName().starts_with("vulkan");
}

/// Of the chip that runs the kernels. A GPU's host code needs none.
SmallVector<StringRef> getFeatures(sw::TargetAttr target);

} // namespace stepwell

#endif // STEPWELL_COMPILER_TARGET_TARGET_H
