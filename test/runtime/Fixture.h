// What Fixture.cpp, a module's shared object written by hand, exports.

#ifndef STEPWELL_TEST_RUNTIME_FIXTURE_H
#define STEPWELL_TEST_RUNTIME_FIXTURE_H

#include "runtime/Abi.h"

#include <functional>

namespace stepwell::test {

using HostBody = std::function<abi::Status(const abi::HostTable &table, abi::Call *call,
                                           const uint64_t *arguments)>;
using KernelBody = std::function<abi::Status(const abi::KernelEnv &env, void *const *bindings)>;

enum FixtureFunction {
  /// Runs the `HostBody` whose address the constants start with, so a test can be the host code.
  kRunHostBody,
  /// (tensor<?x?xf32>, tensor<?x?xf32>) -> tensor<?x?xf32>
  kMatmul,
};

enum FixtureKernel {
  /// Runs the `KernelBody` whose address is scalar 0.
  kRunKernelBody,
  /// Bindings: two matrices of f32 and their product. Scalars: M, N, K.
  kMatmulKernel,
  /// Fails with "failed on " and scalar 0.
  kFailingKernel,
};

} // namespace stepwell::test

#endif // STEPWELL_TEST_RUNTIME_FIXTURE_H
