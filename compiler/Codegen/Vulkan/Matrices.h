// Cooperative matrices, which are loaded from words of shared memory and stored to them.

#ifndef STEPWELL_COMPILER_CODEGEN_VULKAN_MATRICES_H
#define STEPWELL_COMPILER_CODEGEN_VULKAN_MATRICES_H

#include "compiler/Codegen/GPU/Shader.h"
#include "runtime/GpuFeatures.h"

namespace stepwell {

/// Whether any launch in `root` multiplies them. All shaders there then use Vulkan's memory model.
bool hasMatrices(Operation *root);

/// Gives each matrix in `function` its SPIR-V type, and adds their shapes to `needs`.
void convertMatrixTypes(Operation *function, GpuFeatures &needs);

/// Emits what stands for `op`, if it is an op on matrices. `locate` points to a word of an array.
bool lowerMatrixOp(Emitter &b, Operation *op, function_ref<Value(Value, Value)> locate);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_VULKAN_MATRICES_H
