// What a long-running host needs: many threads, state, cancellation and fork().

#include "test/runtime/Support.h"

#include <sys/wait.h>

#include <atomic>
#include <utility>

namespace stepwell::test {
namespace {

/// A function that adds one to a global, which starts at 100, and returns it.
class Counter {
public:
  explicit Counter(sw_device *device)
      : program(device, {.name = "next", .results = {scalar(SW_TYPE_I32)}, .usesGlobals = true},
                [this](auto &table, auto *call, auto *) {
                  abi::Binding state{table.globals(call), 0};
                  int32_t value = 0;
                  if (dispatch(table, call, increment, {state.buffer}) ||
                      record(table, call, abi::Opcode::Wait) ||
                      table.read(call, &state, &value, sizeof value))
                    return 1;
                  table.scalarResult(call, 0, value);
                  return 0;
                },
                {"\x64\0\0\0", 4}) {}

  /// The new value, or minus the error's code.
  int32_t next(sw_context *context = nullptr) const {
    int32_t value = 0;
    sw_output output = outputTo(value);
    Status status(sw_call(context ? context : program.context.get(), kRunHostBody, nullptr, 0,
                          &output, 1, nullptr));
    return status.failed() ? -status.code() : value;
  }

  std::function<void()> midway = std::this_thread::yield;
  KernelBody increment = [this](auto &, void *const *bindings) {
    int32_t before = *static_cast<int32_t *>(bindings[0]);
    midway();
    *static_cast<int32_t *>(bindings[0]) = before + 1;
    return 0;
  };
  Program program;
};

using Service = RuntimeTest;

TEST_F(Service, ManyThreadsCallOnOneContext) {
  onThreads(20, [&](int thread) {
    Matmul matmul(5 + thread, 9, 11, thread);
    for (int round = 0; round < 100; ++round)
      ASSERT_TRUE(matmul.isRightOn(context.get()));
  });
}

TEST_F(Service, ModulesComeAndGoOnASharedDevice) {
  onThreads(4, [&](int thread) {
    for (int round = 0; round < 10; ++round) {
      ModuleHandle own = load(device.get(), fixtureModule());
      ASSERT_TRUE(Matmul(8, 3, 2, thread).isRightOn(createContext(own.get()).get()));
    }
  });
}

TEST_F(Service, EachContextHasItsOwnGlobals) {
  Counter counter(device.get());
  EXPECT_EQ(counter.next(), 101);
  EXPECT_EQ(counter.next(createContext(counter.program.module.get()).get()), 101);
  EXPECT_EQ(counter.next(), 102);
}

TEST_F(Service, CallsThatUseGlobalsTakeTurns) {
  Counter counter(device.get());
  onThreads(4, [&](int) {
    for (int round = 0; round < 50; ++round)
      counter.next();
  });
  EXPECT_EQ(counter.next(), 301);
}

TEST_F(Service, OtherCallsDoNotWaitForTheGlobals) {
  Counter counter(device.get());
  counter.midway = [&] {
    onThreads(1,
              [&](int) { EXPECT_TRUE(Matmul(4, 5, 6).isRightOn(counter.program.context.get())); });
  };
  EXPECT_EQ(counter.next(), 101);
}

TEST_F(Service, CancellationStopsBeforeTheNextKernel) {
  CancellationHandle cancellation = createCancellation();
  int kernels = 0;
  KernelBody kernel = [&](auto &&...) {
    if (++kernels == 3)
      onThreads(1, [&](int) { sw_cancellation_request(cancellation.get()); });
    return 0;
  };
  Program program(device.get(), {"f", {}, {tensor(SW_TYPE_I8, {4})}},
                  [&](auto &table, auto *call, auto *) {
                    int64_t size = 4;
                    abi::Buffer *result = table.tensorResult(call, 0, &size);
                    for (int step = 0; step < 10; ++step)
                      dispatch(table, call, kernel, {result});
                    return 0;
                  });
  sw_output output{.struct_size = sizeof output, .allocate = true};
  for (int round = 0; round < 2; ++round) {
    EXPECT_TRUE(fails(program.call({}, {&output, 1}, cancellation.get()), SW_CANCELLED));
    EXPECT_EQ(kernels, 3);
    EXPECT_EQ(output.buffer, nullptr);
  }
  EXPECT_TRUE(succeeds(program.call({}, {&output, 1})));
  EXPECT_EQ(kernels, 13);
  sw_buffer_release(output.buffer);
}

TEST_F(Service, CancellationEndsAnEndlessLoop) {
  CancellationHandle cancellation = createCancellation();
  KernelBody kernel = [&](auto &&...) { return sw_cancellation_request(cancellation.get()), 0; };
  Program program(device.get(), {.name = "f"}, [&](auto &table, auto *call, auto *) {
    while (dispatch(table, call, kernel) == 0) {
    }
    return 1;
  });
  EXPECT_TRUE(fails(program.call({}, {}, cancellation.get()), SW_CANCELLED));
}

class Fork : public RuntimeTest {
protected:
  void SetUp() override {
#if __has_feature(thread_sanitizer)
    GTEST_SKIP() << "ThreadSanitizer cannot start threads in the child of a threaded process";
#endif
  }

  static bool holdsInChild(const std::function<bool()> &condition) {
    pid_t child = fork();
    if (child == 0) {
      alarm(60);
      _exit(condition() ? 0 : 1);
    }
    int status = -1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
  }
};

TEST_F(Fork, TheChildGetsItsThreadsBackAndKeepsTheGlobals) {
  Counter counter(device.get());
  ASSERT_EQ(counter.next(), 101);
  auto hasAllThreads = [&] { return bool{succeeds(runKernel(device.get(), gatherAllWorkers))}; };
  ASSERT_TRUE(hasAllThreads());
  EXPECT_TRUE(holdsInChild(
      [&] { return hasAllThreads() && counter.next() == 102 && holdsInChild(hasAllThreads); }));
  EXPECT_EQ(counter.next(), 102);
  EXPECT_TRUE(hasAllThreads());
}

TEST_F(Fork, TheChildCanReleaseWithoutCalling) {
  EXPECT_TRUE(holdsInChild([&] {
    context.reset(), module.reset(), device.reset();
    return true;
  }));
}

TEST_F(Fork, MayComeWhileOtherThreadsCall) {
  std::atomic<bool> isDone = false;
  onThreads(3, [&](int thread) {
    Matmul matmul(16, 4, 4, thread);
    auto callAndRelease = [&] {
      matmul.output.allocate = true;
      bool called = succeeds(matmul.call(context.get()));
      sw_buffer_release(matmul.output.buffer);
      matmul.output.allocate = false;
      return called && matmul.isRightOn(context.get());
    };
    while (thread > 0 && !isDone)
      ASSERT_TRUE(callAndRelease());
    for (int round = 0; thread == 0 && round < 30; ++round)
      EXPECT_TRUE(holdsInChild(callAndRelease));
    isDone = true;
  });
}

TEST_F(Fork, GlobalsThatWereInUseAreRefusedInTheChild) {
  Counter counter(device.get());
  bool hasForked = false;
  counter.midway = [&] {
    onThreads(std::exchange(hasForked, true) ? 0 : 1, [&](int) {
      EXPECT_TRUE(holdsInChild([&] {
        return counter.next() == -SW_INVALID_ARGUMENT &&
               Matmul(3, 3, 3).isRightOn(counter.program.context.get()) &&
               counter.next(createContext(counter.program.module.get()).get()) == 101;
      }));
    });
  };
  EXPECT_EQ(counter.next(), 101);
}

} // namespace
} // namespace stepwell::test
