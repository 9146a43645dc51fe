// A module's shared object, written by hand, so that the runtime's tests need no compiler.

#include "test/runtime/Fixture.h"

namespace stepwell::test {
namespace {

abi::Status runHostBody(const abi::HostTable *table, abi::Call *call, const uint64_t *arguments) {
  abi::Binding constants{table->constants(call, 0), 0};
  uintptr_t body = 0;
  if (!constants.buffer || table->read(call, &constants, &body, sizeof body))
    return 1;
  return (*reinterpret_cast<const HostBody *>(body))(*table, call, arguments);
}

abi::Status matmul(const abi::HostTable *table, abi::Call *call, const uint64_t *arguments) {
  const auto *words = reinterpret_cast<const int64_t *>(arguments);
  const int64_t sizes[] = {words[1], words[5], words[2]};
  auto result = reinterpret_cast<int64_t>(table->tensorResult(call, 0, sizes));
  if (!result)
    return 1;
  const int64_t operands[] = {2 * sizes[0] * sizes[1] * sizes[2],
                              words[0],
                              0,
                              words[3],
                              0,
                              result,
                              0,
                              sizes[0],
                              sizes[1],
                              sizes[2]};
  return record(*table, call, abi::Opcode::Dispatch, {kMatmulKernel, 3, 3}, operands);
}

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

extern "C" const abi::Function stepwell_functions[] = {runHostBody, matmul};
extern "C" const abi::Kernel stepwell_kernels[] = {runKernelBody, matmulKernel, failingKernel};

} // namespace stepwell::test
