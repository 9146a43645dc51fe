// The two tables that the host code of a GPU's variant exports.

#ifndef STEPWELL_RUNTIME_GPU_KERNELS_H
#define STEPWELL_RUNTIME_GPU_KERNELS_H

#include "runtime/Abi.h"
#include "runtime/Driver.h"

namespace stepwell::gpu {

/// Each driver adds its own form of the shaders.
class Kernels : public Executable {
public:
  abi::GpuKernel kernel(size_t index) const { return kernels[index]; }
  std::span<const abi::Shader> shaders() const { return shaderTable; }

protected:
  Status findTables(const SharedObject &hostCode) {
    kernels = static_cast<const abi::GpuKernel *>(hostCode.symbol(abi::kKernelsSymbol));
    const auto *first = static_cast<const abi::Shader *>(hostCode.symbol(abi::kShadersSymbol));
    if (!kernels || !first)
      return {SW_INVALID_MODULE, "the module's machine code has no table of kernels or of shaders"};
    const abi::Shader *end = first;
    while (end->code)
      ++end;
    shaderTable = {first, end};
    return {};
  }

private:
  const abi::GpuKernel *kernels = nullptr;
  std::span<const abi::Shader> shaderTable;
};

} // namespace stepwell::gpu

#endif // STEPWELL_RUNTIME_GPU_KERNELS_H
