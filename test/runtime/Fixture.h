// What the fixture exports: a module's shared object, written by hand, for each driver.

#ifndef STEPWELL_TEST_RUNTIME_FIXTURE_H
#define STEPWELL_TEST_RUNTIME_FIXTURE_H

#include "runtime/Abi.h"

#include <algorithm>
#include <functional>
#include <span>

namespace stepwell::test {

using HostBody = std::function<abi::Status(const abi::HostTable &table, abi::Call *call,
                                           const uint64_t *arguments)>;
using KernelBody = std::function<abi::Status(const abi::KernelEnv &env, void *const *bindings)>;
using GpuKernelBody =
    std::function<abi::Status(const abi::LaunchEnv &env, abi::GpuMemory *const *bindings)>;

enum FixtureFunction {
  /// Runs the `HostBody` whose address the constants start with, so a test can be the host code.
  kRunHostBody,
  /// (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
  kMatmul,
};

enum FixtureKernel {
  /// Runs the `KernelBody`, or on a GPU the `GpuKernelBody`, whose address is scalar 0.
  kRunKernelBody,
  /// Bindings: two matrices of f32 and their product. Scalars: M, N, K.
  kMatmulKernel,
  /// Fails with "failed on " and scalar 0.
  kFailingKernel,
};

/// The files in shaders/, and then those that only CUDA's or HIP's fixture has.
enum FixtureShader { kMatmulShader, kFailingShader, kAddShader, kWideShader, kTileShader };
inline constexpr const char *kShaderMessages[] = {"not this one", "failed on {}"};
/// The own words of `kAddShader`, of which it reads the last.
inline constexpr int64_t kAddWords = abi::kPushedWords - 3;

/// Records one command, whose operands are all immediate, and a fence. It allocates nothing.
inline abi::Status record(const abi::HostTable &table, abi::Call *call, abi::Opcode opcode,
                          std::initializer_list<int64_t> fields = {},
                          std::span<const int64_t> operands = {}) {
  int64_t list[32] = {static_cast<int64_t>(opcode)};
  int64_t *end = std::ranges::copy(fields, list + 1).out;
  *std::ranges::transform(operands, end, abi::immediateOperand).out =
      static_cast<int64_t>(abi::Opcode::Fence);
  return table.record(call, list);
}

} // namespace stepwell::test

#endif // STEPWELL_TEST_RUNTIME_FIXTURE_H
