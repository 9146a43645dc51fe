// What the last lowerings share. Each turns a launch into a module that has an `sw::ShaderAttr`.

#ifndef STEPWELL_COMPILER_CODEGEN_GPU_SHADER_H
#define STEPWELL_COMPILER_CODEGEN_GPU_SHADER_H

#include "compiler/Dialect/Gpu.h"
#include "compiler/Dialect/Index.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace stepwell {

/// What a launch takes from its kernel.
struct ShaderArguments {
  explicit ShaderArguments(gpu::LaunchOp launch);

  struct Buffer {
    Value whole;
    bool isWritten;
  };
  SmallVector<Buffer> buffers;
  /// Of type `index` or i32.
  Values words;
  bool hasChecks = false;
};

/// Null unless `op` is such a module.
inline sw::ShaderAttr getShaderInfo(Operation *op) {
  return op->getAttrOfType<sw::ShaderAttr>(sw::SwDialect::kShaderAttr);
}

/// Writes the checks of one shader to its record, as runtime/Abi.h lays that out.
struct CheckRecorder {
  /// The first thread to fail writes the record. All go on. `exchange` atomically replaces a word
  /// of the record, and gives what it was.
  void lower(Emitter &b, sw::AssertOp check, function_ref<Value(int64_t, Value)> exchange,
             function_ref<void(int64_t, Value)> store);

  SmallVector<Attribute> messages;
};

/// Moves the body of a launch into a new shader at the emitter. It gets that shader's name and
/// number.
using CreateShader =
    function_ref<FailureOr<ShaderArguments>(Emitter &, gpu::LaunchOp, StringRef, int64_t)>;

/// Turns each kernel in `kernels` into an `abi::GpuKernel` and its shaders.
LogicalResult lowerToLaunchers(ModuleOp kernels, CreateShader createShader);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_GPU_SHADER_H
