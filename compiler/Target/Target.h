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

enum class Family : uint8_t { Cpu, Vulkan, Amdgpu, Cuda, Npu };

/// Of a value of `--target`. One that is unknown counts as a CPU.
Family getFamily(StringRef name);
/// `target` may be null.
inline Family getFamily(sw::TargetAttr target) { return getFamily(target ? target.getName() : ""); }
inline bool isGpu(sw::TargetAttr target) {
  return getFamily(target) != Family::Cpu && getFamily(target) != Family::Npu;
}
/// Whether LLVM compiles its shaders.
inline bool isLlvmGpu(Family family) { return family == Family::Amdgpu || family == Family::Cuda; }
/// The runtime's driver for it.
StringRef getDriverName(Family family);

/// Of the chip that runs the kernels. A GPU's host code needs none.
SmallVector<StringRef> getFeatures(sw::TargetAttr target);

} // namespace stepwell

#endif // STEPWELL_COMPILER_TARGET_TARGET_H
