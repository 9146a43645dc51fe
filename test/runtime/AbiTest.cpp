// The promises that runtime/Abi.h makes to host code and to kernels.

#include "runtime/HostCpu.h"
#include "test/runtime/Support.h"

#include <cmath>
#include <cstring>

namespace stepwell::test {
namespace {

class Abi : public RuntimeTest {
protected:
  sw_status runHost(const HostBody &body) {
    Program program(device.get(), {.name = "f"}, body);
    sw_status status = program.call();
    statistics = program.statistics;
    return status;
  }

  /// Checks two vectors with `HostTable::expect`, as tensors of one row.
  template <typename T>
  sw_status expect(sw_element_type type, std::vector<T> actual, std::vector<T> expected,
                   bool exact) {
    const int64_t shapes[2][2] = {{1, std::ssize(actual)}, {1, std::ssize(expected)}};
    ValueSignature row = tensor(type, {1, SW_DYNAMIC});
    Program program(device.get(), {"f", {row, row}}, [&](auto &table, auto *call, auto *words) {
      abi::Expectation expectation{"a.mlir:1:2", type, 2, exact, 0.01, 0.1};
      abi::TensorRef first{{reinterpret_cast<abi::Buffer *>(words[0]), 0}, shapes[0]};
      abi::TensorRef second{{reinterpret_cast<abi::Buffer *>(words[2]), 0}, shapes[1]};
      return table.expect(call, &expectation, &first, &second);
    });
    const sw_input inputs[] = {
        {sizeof(sw_input), type, 2, shapes[0], actual.data(), sizeof(T) * actual.size()},
        {sizeof(sw_input), type, 2, shapes[1], expected.data(), sizeof(T) * expected.size()}};
    return program.call(inputs);
  }

  sw_call_statistics statistics{};
};

abi::Buffer *allocateBytes(const abi::HostTable &table, abi::Call *call, int64_t bytes) {
  return table.allocate(call, SW_TYPE_I8, 1, &bytes);
}

TEST_F(Abi, AllocationRefusesBadSizes) {
  auto allocate = [&](const std::vector<int64_t> &shape) {
    return runHost([&](auto &table, auto *call, auto *) {
      return table.allocate(call, SW_TYPE_I32, std::ssize(shape), shape.data()) ? 0 : 1;
    });
  };
  EXPECT_TRUE(fails(allocate({2, -3}), SW_PROGRAM_ERROR, "2x-3 has a negative size"));
  EXPECT_TRUE(fails(allocate({INT64_MAX, 2}), SW_OUT_OF_MEMORY, "overflows"));
  EXPECT_TRUE(fails(allocate({int64_t{1} << 50}), SW_OUT_OF_MEMORY, "4503599627370496 bytes"));
  EXPECT_TRUE(succeeds(allocate({INT64_MAX, INT64_MAX, 0})));
}

TEST_F(Abi, EmptyBuffersAreNotNull) {
  KernelBody kernel = [](auto &env, void *const *bindings) {
    return bindings[0] && bindings[1] && env.sharedScratch(&env, 0) ? 0 : 1;
  };
  EXPECT_TRUE(succeeds(runHost([&](auto &table, auto *call, auto *) {
    return dispatch(table, call, kernel, {allocateBytes(table, call, 0), table.globals(call)});
  })));
}

TEST_F(Abi, AChainOfTemporariesHoldsOnlyTwo) {
  KernelBody start = [](auto &, void *const *bindings) {
    return *static_cast<int *>(*bindings) = 0;
  };
  KernelBody increment = [](auto &, void *const *bindings) {
    *static_cast<int *>(bindings[1]) = *static_cast<int *>(bindings[0]) + 1;
    return 0;
  };
  // Sizes that let a released buffer be taken again, and sizes that do not.
  for (int64_t growth : {0, 1}) {
    int last = 0;
    ASSERT_TRUE(succeeds(runHost([&](auto &table, auto *call, auto *) {
      abi::Binding value{allocateBytes(table, call, 100), 0};
      dispatch(table, call, start, {value.buffer});
      for (int64_t step = 0; step < 3000; ++step) {
        abi::Buffer *next = allocateBytes(table, call, 100 + growth * step);
        dispatch(table, call, increment, {value.buffer, next});
        table.release(call, std::exchange(value.buffer, next));
      }
      return record(table, call, abi::Opcode::Wait) || table.read(call, &value, &last, sizeof last);
    })));
    EXPECT_EQ(last, 3000);
    EXPECT_LE(statistics.peak_bytes, 2U * (100 + growth * 3000));
  }
}

TEST_F(Abi, AnArenaIsPackedForTheSizesOfEachCall) {
  // Three tensors of i32, of which the first and the last never meet.
  auto runArena = [&](int64_t first, int64_t second, int64_t third) {
    return runHost([&](auto &table, auto *call, auto *) {
      int64_t *slots = table.slots(call, 7);
      std::ranges::copy(std::array{first, second, third}, slots + 4);
      return record(table, call, abi::Opcode::Arena,
                    {0, 3, 0, 2, SW_TYPE_I32, 1, abi::slotOperand(4), 1, 3, SW_TYPE_I32, 1,
                     abi::slotOperand(5), 2, 3, SW_TYPE_I32, 1, abi::slotOperand(6)});
    });
  };
  for (int64_t first : {160, 16, 0, 160}) {
    ASSERT_TRUE(succeeds(runArena(first, 32, 48)));
    EXPECT_EQ(statistics.peak_bytes, 4U * (std::max<int64_t>(first, 48) + 32));
  }
  EXPECT_TRUE(fails(runArena(1, -1, 1), SW_PROGRAM_ERROR, "negative size"));
  EXPECT_TRUE(fails(runArena(INT64_MAX / 5, INT64_MAX / 5, 0), SW_OUT_OF_MEMORY, "overflows"));
}

TEST_F(Abi, ACopyStaysInsideItsBuffers) {
  EXPECT_TRUE(fails(runHost([](auto &table, auto *call, auto *) {
                      auto source = reinterpret_cast<int64_t>(allocateBytes(table, call, 8));
                      auto target = reinterpret_cast<int64_t>(allocateBytes(table, call, 10));
                      return record(table, call, abi::Opcode::Copy, {},
                                    std::array<int64_t, 5>{source, 0, target, 3, 8});
                    }),
                    SW_PROGRAM_ERROR, "8 bytes at offset 3 of a buffer of 10"));
}

TEST_F(Abi, TheEarliestFailureIsReported) {
  const int64_t values[] = {3, -4};
  KernelBody kernel;
  auto body = [&](auto &table, auto *call, auto *) {
    dispatch(table, call, kernel);
    table.mismatch(call, "not this");
    auto text = std::bit_cast<std::array<int64_t, 2>>(std::array<char, 16>{"{} is not {}"});
    return record(table, call, abi::Opcode::Check, {2, 2, text[0], text[1]},
                  std::array<int64_t, 3>{0, 3, -4});
  };
  kernel = [](auto &&...) { return 0; };
  EXPECT_TRUE(fails(runHost(body), SW_PROGRAM_ERROR, "3 is not -4"));
  kernel = [&](auto &env, auto) {
    return parallel(env, 100, 0, [&](auto...) { return env.fail(&env, "index {}", values, 1); });
  };
  EXPECT_TRUE(fails(runHost(body), SW_PROGRAM_ERROR, "index 3"));
  EXPECT_TRUE(Matmul(5, 6, 7).isRightOn(context.get()));
}

TEST_F(Abi, MismatchesLetTheFunctionGoOn) {
  Status status(runHost([](auto &table, auto *call, auto *) {
    for (int index = 0; index < 25; ++index)
      table.mismatch(call, std::to_string(index).c_str());
    return 0;
  }));
  EXPECT_TRUE(fails(status, SW_CHECK_FAILED, "0\n1\n"));
  EXPECT_TRUE(fails(status, SW_CHECK_FAILED, "\n19\nand 5 more failed checks"));
}

TEST_F(Abi, ExactChecksReportTheFirstDifference) {
  EXPECT_TRUE(succeeds(expect<int8_t>(SW_TYPE_I8, {1, -128}, {1, -128}, true)));
  EXPECT_TRUE(
      fails(expect<int8_t>(SW_TYPE_I8, {1, -128, 3}, {1, 127, 4}, true), SW_CHECK_FAILED,
            "a.mlir:1:2: element [0, 1] of tensor<1x3xi8> is -128, but expected 127 (2 of 3 "
            "elements differ)"));
  EXPECT_TRUE(fails(expect<uint64_t>(SW_TYPE_UI64, {UINT64_MAX}, {UINT64_MAX - 1}, true),
                    SW_CHECK_FAILED, "18446744073709551615, but expected 18446744073709551614"));
  EXPECT_TRUE(fails(expect<uint16_t>(SW_TYPE_F16, {0xbe00}, {0x0001}, true), SW_CHECK_FAILED,
                    "is -1.5, but expected 5.9604645e-08"));
  EXPECT_TRUE(fails(expect<uint16_t>(SW_TYPE_BF16, {0x7fc0}, {0x7fc1}, true), SW_CHECK_FAILED,
                    "is nan (0x7fc0), but expected nan (0x7fc1)"));
  EXPECT_TRUE(fails(expect<double>(SW_TYPE_F64, {0.1}, {0.1, 2}, true), SW_CHECK_FAILED,
                    "is tensor<1x1xf64>, but expected tensor<1x2xf64>"));
}

TEST_F(Abi, CloseChecksKeepNanAndInfinityApart) {
  EXPECT_TRUE(succeeds(expect<float>(SW_TYPE_F32, {10.9F, 0.009F, NAN, INFINITY, -0.0F},
                                     {10, 0, -NAN, INFINITY, 0}, false)));
  for (auto [actual, expected] :
       {std::pair{11.1F, 10.0F}, {NAN, 1}, {1, NAN}, {1, INFINITY}, {-INFINITY, INFINITY}})
    EXPECT_TRUE(fails(expect<float>(SW_TYPE_F32, {actual}, {expected}, false), SW_CHECK_FAILED));
}

TEST_F(Abi, ScratchIsSeparateKeptAndCounted) {
  std::vector<void *> seen;
  KernelBody kernel = [&](const abi::KernelEnv &env, auto) {
    EXPECT_EQ(env.workers, 3);
    EXPECT_GT(std::min({env.l1Bytes, env.l2Bytes, env.l3Bytes}), 0);
    seen.push_back(std::memset(env.sharedScratch(&env, 1000), 1, 1000));
    seen.push_back(std::memset(env.sharedScratch(&env, 500000), 2, 500000));
    return parallel(env, 10, 300000, [](int64_t, int64_t, void *scratch) {
      std::memset(scratch, 3, 300000);
      return reinterpret_cast<uintptr_t>(scratch) % 64 == 0 ? 0 : 1;
    });
  };
  for (int round = 0; round < 2; ++round)
    ASSERT_TRUE(succeeds(runKernel(device.get(), kernel, &statistics)));
  EXPECT_NE(seen[0], seen[1]);
  EXPECT_EQ(seen[1], seen[3]);
  EXPECT_EQ(statistics.peak_bytes, 1000U + 500000 + 3 * 300000);
}

TEST_F(Abi, TooMuchScratchIsAnError) {
  KernelBody shared = [](auto &env, auto) { return env.sharedScratch(&env, INT64_MAX) ? 0 : 1; };
  KernelBody perWorker = [](auto &env, auto) {
    return parallel(env, 2, INT64_MAX, [](auto...) { return 0; });
  };
  EXPECT_TRUE(fails(runKernel(device.get(), shared), SW_OUT_OF_MEMORY));
  EXPECT_TRUE(fails(runKernel(device.get(), perWorker), SW_OUT_OF_MEMORY));
}

TEST_F(Abi, EveryWorkerHasDefaultArithmeticWhateverTheHostSet) {
  uint64_t original = DefaultFloatMode::read();
  uint64_t flushToZero = kHostArchitecture == kArchX86 ? 0x8040 : 1 << 24;
  DefaultFloatMode::write(original | flushToZero);
  DeviceHandle opened = openCpu(3);
  std::atomic<int> arrived = 0;
  sw_status status = runKernel(opened.get(), [&](auto &env, auto) {
    return parallel(env, 3, 0, [&](auto...) {
      ++arrived;
      volatile float tiny = 2e-38F;
      return eventually([&] { return arrived == 3; }) && std::bit_cast<int>(tiny / 4) != 0 ? 0 : 1;
    });
  });
  uint64_t afterwards = DefaultFloatMode::read();
  DefaultFloatMode::write(original);
  EXPECT_TRUE(succeeds(status));
  EXPECT_EQ(afterwards & flushToZero, flushToZero);
}

} // namespace
} // namespace stepwell::test
