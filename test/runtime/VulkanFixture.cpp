// The fixture's kernels for Vulkan. The build compiles the shaders from shaders/.

#include "test/runtime/Fixture.h"

namespace stepwell::test {
namespace {

constexpr uint32_t kMatmulCode[] = {
#include "matmul.inc"
};
constexpr uint32_t kFailCode[] = {
#include "fail.inc"
};
constexpr uint32_t kAddCode[] = {
#include "add.inc"
};
constexpr const char *kMessages[] = {"not this one", "failed on {}"};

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
extern "C" const abi::Shader stepwell_shaders[] = {
    {"matmul", kMatmulCode, sizeof kMatmulCode, 3, 3, 0, 3},
    {"fail", kFailCode, sizeof kFailCode, 0, 0, 1, 2, kMessages},
    {"add", kAddCode, sizeof kAddCode, 3, 1, 1, kAddWords},
    {}};

} // namespace stepwell::test
