// Writes out the SPIR-V modules that `vulkan-lower-to-spirv` makes.

#ifndef STEPWELL_COMPILER_CODEGEN_VULKAN_SHADER_H
#define STEPWELL_COMPILER_CODEGEN_VULKAN_SHADER_H

#include "compiler/Dialect/Sw.h"

namespace stepwell {

/// One binary with an entry point for each.
FailureOr<std::string> serializeSpirv(ArrayRef<Operation *> shaders);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_VULKAN_SHADER_H
