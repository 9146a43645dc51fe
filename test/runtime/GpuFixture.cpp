// The host functions of the fixture's kernels, on every GPU.

#include "test/runtime/Fixture.h"

namespace stepwell::test {
namespace {

abi::Status runKernelBody(const abi::LaunchEnv *env, abi::GpuMemory *const *bindings,
                          const uint64_t *scalars) {
  return (*reinterpret_cast<const GpuKernelBody *>(scalars[0]))(*env, bindings);
}

abi::Status matmulKernel(const abi::LaunchEnv *env, abi::GpuMemory *const *bindings,
                         const uint64_t *scalars) {
  auto m = static_cast<int64_t>(scalars[0]);
  auto n = static_cast<int64_t>(scalars[1]);
  auto k = static_cast<int64_t>(scalars[2]);
  const abi::LaunchBuffer buffers[] = {
      {bindings[0], 4 * m * k, 0}, {bindings[1], 4 * k * n, 0}, {bindings[2], 4 * m * n, 1}};
  uint32_t words[3];
  std::copy_n(scalars, 3, words);
  return env->launch(env, kMatmulShader, (m * n + 15) / 16, buffers, words);
}

abi::Status failingKernel(const abi::LaunchEnv *env, abi::GpuMemory *const *,
                          const uint64_t *scalars) {
  const uint32_t words[] = {static_cast<uint32_t>(scalars[0]),
                            static_cast<uint32_t>(scalars[0] >> 32)};
  return env->launch(env, kFailingShader, 2, nullptr, words);
}

} // namespace

extern "C" const abi::GpuKernel stepwell_kernels[] = {runKernelBody, matmulKernel, failingKernel};

} // namespace stepwell::test
