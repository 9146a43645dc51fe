// SPIR-V modules: made from launches, and written out.

#ifndef STEPWELL_COMPILER_CODEGEN_VULKAN_SHADER_H
#define STEPWELL_COMPILER_CODEGEN_VULKAN_SHADER_H

#include "compiler/Dialect/Index.h"
#include "compiler/Dialect/Sw.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace stepwell {

/// What a launch takes from its kernel.
struct ShaderArguments {
  struct Buffer {
    Value whole;
    bool isWritten;
  };
  SmallVector<Buffer> buffers;
  /// Of type `index` or i32.
  Values words;
};

/// Moves the body of `launch` into a new `spirv.module` at `b`, which has an `sw::ShaderAttr`.
FailureOr<ShaderArguments> createShader(Emitter &b, gpu::LaunchOp launch, StringRef name);

/// Null unless `op` is such a module.
inline sw::ShaderAttr getShaderInfo(Operation *op) {
  return op->getAttrOfType<sw::ShaderAttr>(sw::SwDialect::kShaderAttr);
}

/// One binary with an entry point for each.
FailureOr<std::string> serializeShaders(ArrayRef<Operation *> shaders);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_VULKAN_SHADER_H
