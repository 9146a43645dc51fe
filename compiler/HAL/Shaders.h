// Puts a variant's shaders in its shared object.

#ifndef STEPWELL_COMPILER_HAL_SHADERS_H
#define STEPWELL_COMPILER_HAL_SHADERS_H

#include "compiler/Dialect/Sw.h"

namespace llvm {
class Module;
}

namespace stepwell {

/// In the order of their numbers.
SmallVector<Operation *> getShaders(ModuleOp variant);

/// What a device must have to run a variant: for a GPU, just what its shaders use.
std::vector<std::string> listNeeds(ModuleOp variant);

/// Adds the array of `abi::Shader`.
LogicalResult embedShaders(ModuleOp variant, llvm::Module &module);

} // namespace stepwell

#endif // STEPWELL_COMPILER_HAL_SHADERS_H
