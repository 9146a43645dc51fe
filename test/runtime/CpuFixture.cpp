// The fixture's kernels for the CPU.

#include "test/runtime/Fixture.h"

namespace stepwell::test {
namespace {

abi::Status runKernelBody(const abi::KernelEnv *env, void *const *bindings,
                          const uint64_t *scalars) {
  return (*reinterpret_cast<const KernelBody *>(scalars[0]))(*env, bindings);
}

struct Operands {
  const float *lhs;
  const float *rhs;
  float *result;
  uint64_t columns;
  uint64_t depth;
};

/// Writes as it reads, so an operand that overlaps the result gives a wrong answer.
abi::Status multiplyRow(const abi::KernelEnv *, const void *captures, int64_t row, int64_t,
                        void *) {
  auto [lhs, rhs, result, columns, depth] = *static_cast<const Operands *>(captures);
  for (uint64_t n = 0; n < columns; ++n) {
    result[row * columns + n] = 0;
    for (uint64_t k = 0; k < depth; ++k)
      result[row * columns + n] += lhs[row * depth + k] * rhs[k * columns + n];
  }
  return 0;
}

abi::Status matmulKernel(const abi::KernelEnv *env, void *const *bindings,
                         const uint64_t *scalars) {
  Operands operands{static_cast<float *>(bindings[0]), static_cast<float *>(bindings[1]),
                    static_cast<float *>(bindings[2]), scalars[1], scalars[2]};
  return env->parallel(env, multiplyRow, &operands, static_cast<int64_t>(scalars[0]), 0);
}

abi::Status failingKernel(const abi::KernelEnv *env, void *const *, const uint64_t *scalars) {
  auto value = static_cast<int64_t>(scalars[0]);
  return env->fail(env, "failed on {}", &value, 1);
}

} // namespace

extern "C" const abi::Kernel stepwell_kernels[] = {runKernelBody, matmulKernel, failingKernel};

} // namespace stepwell::test
