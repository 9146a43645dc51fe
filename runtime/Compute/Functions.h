// The shaders of one variant, as the vendor's modules and functions.

#ifndef STEPWELL_RUNTIME_COMPUTE_FUNCTIONS_H
#define STEPWELL_RUNTIME_COMPUTE_FUNCTIONS_H

#include "runtime/Compute/Context.h"
#include "runtime/Gpu/Kernels.h"

#include <map>

namespace stepwell::compute {

struct Function {
  size_t pointerCount() const { return shader->bufferCount + (shader->hasRecord ? 1 : 0); }
  size_t wordCount() const { return 1 + shader->ownWordCount; }
  size_t parameterBytes() const {
    return shader->tensorMapCount * sizeof(EncodedTensorMap) + pointerCount() * sizeof(void *) +
           wordCount() * sizeof(uint32_t);
  }

  const abi::Shader *shader = nullptr;
  void *handle = nullptr;
};

/// Safe from any thread once it is loaded.
class Functions final : public gpu::Kernels {
public:
  explicit Functions(Context &context) : context(context) {}

  Status load(const SharedObject &hostCode);
  const Function &operator[](size_t shader) const { return functions[shader]; }

private:
  Status check(const Function &function) const;
  Status loadCode(const void *code, Owned &module);
  Status find(Function &function, void *module);

  Context &context;
  /// By their code, which shaders share.
  std::map<const void *, Owned> modules;
  std::vector<Function> functions;
};

} // namespace stepwell::compute

#endif // STEPWELL_RUNTIME_COMPUTE_FUNCTIONS_H
