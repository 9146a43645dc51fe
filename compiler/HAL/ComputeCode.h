// Compiles the shaders of an AMD or an NVIDIA variant, all into one file.

#ifndef STEPWELL_COMPILER_HAL_COMPUTECODE_H
#define STEPWELL_COMPILER_HAL_COMPUTECODE_H

#include "compiler/HAL/Serialize.h"

namespace stepwell {

/// `SharedObject` is what the driver loads: a code object, or PTX.
FailureOr<std::string> compileComputeShaders(ModuleOp variant, CodeForm form);

/// The variant's features, as docs/module-format.md names them.
std::vector<std::string> listComputeNeeds(ModuleOp variant);

} // namespace stepwell

#endif // STEPWELL_COMPILER_HAL_COMPUTECODE_H
