// A module's host code, written by hand, so that the runtime's tests need no compiler.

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

} // namespace

extern "C" const abi::Function stepwell_functions[] = {runHostBody, matmul};

} // namespace stepwell::test
