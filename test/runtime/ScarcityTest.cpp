// The runtime when the system says no. The linker's --wrap puts these stand-ins between it and
// `operator new`, `pthread_create` and `memfd_create`.

#include "test/runtime/Support.h"

#include <atomic>

namespace {

constexpr int64_t kPlenty = INT64_MAX;
std::atomic<int64_t> allocationsLeft = kPlenty;
std::atomic<int64_t> threadsLeft = kPlenty;
std::atomic<int64_t> memoryFilesLeft = kPlenty;

} // namespace

void *realNew(size_t) asm("__real__Znwm");
void *wrappedNew(size_t) asm("__wrap__Znwm");
void *wrappedNew(size_t bytes) {
  if (--allocationsLeft < 0)
    throw std::bad_alloc();
  return realNew(bytes);
}

using ThreadCreate = int(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
ThreadCreate realThreadCreate asm("__real_pthread_create");
ThreadCreate wrappedThreadCreate asm("__wrap_pthread_create");
int wrappedThreadCreate(pthread_t *thread, const pthread_attr_t *attributes, void *(*entry)(void *),
                        void *argument) {
  return --threadsLeft < 0 ? EAGAIN : realThreadCreate(thread, attributes, entry, argument);
}

int realMemfdCreate(const char *, unsigned) asm("__real_memfd_create");
int wrappedMemfdCreate(const char *, unsigned) asm("__wrap_memfd_create");
int wrappedMemfdCreate(const char *name, unsigned flags) {
  errno = ENOSYS;
  return --memoryFilesLeft < 0 ? -1 : realMemfdCreate(name, flags);
}

namespace stepwell::test {
namespace {

class Scarcity : public testing::Test {
protected:
  void TearDown() override { allocationsLeft = threadsLeft = memoryFilesLeft = kPlenty; }

  /// Lets `attempt` make no allocation, then one, and so on until it ends otherwise than for lack
  /// of memory. Returns that end.
  static Status starve(const std::function<Status()> &attempt) {
    for (int64_t budget = 0;; ++budget) {
      allocationsLeft = budget;
      Status status = attempt();
      allocationsLeft = kPlenty;
      if (status.code() != SW_OUT_OF_MEMORY) {
        EXPECT_GT(budget, 0);
        return status;
      }
    }
  }
};

TEST_F(Scarcity, AnyAllocationFromOpeningToCallingMayFail) {
  TemporaryFolder folder;
  std::string path = folder.write("m.swm", writeModule(fixtureModule()));
  Matmul matmul(5, 6, 7);
  EXPECT_TRUE(succeeds(starve([&] {
    sw_device_options options{sizeof options, 2};
    sw_device *device = nullptr;
    sw_module *module = nullptr;
    sw_context *context = nullptr;
    STEPWELL_TRY(Status(sw_device_open("cpu", &options, &device)));
    DeviceHandle ownDevice(device);
    STEPWELL_TRY(Status(sw_module_load_file(device, path.c_str(), &module)));
    ModuleHandle ownModule(module);
    STEPWELL_TRY(Status(sw_context_create(module, &context)));
    return Status(matmul.call(ContextHandle(context).get()));
  })));
  EXPECT_EQ(matmul.result, matmul.expected);
}

TEST_F(Scarcity, AnyAllocationUnderGeneratedCodeMayFail) {
  KernelBody kernel = [](auto &env, auto) {
    return env.sharedScratch(&env, 100) ? env.fail(&env, "a message that is long", nullptr, 0) : 1;
  };
  Program program(openCpu(2).get(), {.name = "f"}, [&](auto &table, auto *call, auto *) {
    table.mismatch(call, "another message that is long");
    return dispatch(table, call, kernel, {table.allocate(call, SW_TYPE_I32, 0, nullptr)});
  });
  EXPECT_TRUE(fails(starve([&] { return Status(program.call()); }), SW_PROGRAM_ERROR, "is long"));
}

TEST_F(Scarcity, ACallThatRepeatsAllocatesNothing) {
  ContextHandle context = createContext(load(openCpu(1).get(), fixtureModule()).get());
  Matmul matmul(5, 6, 7);
  matmul.output.allocate = true;
  for (int round = 0; round < 3; ++round) {
    Status status(matmul.call(context.get()));
    sw_buffer_release(matmul.output.buffer);
    int64_t left = allocationsLeft.exchange(kPlenty);
    ASSERT_TRUE(succeeds(status));
    EXPECT_EQ(left == kPlenty, round > 0);
    allocationsLeft = kPlenty;
  }
}

TEST_F(Scarcity, CallsRunOnWhateverThreadsCouldStart) {
  for (int64_t threads : {0, 1}) {
    threadsLeft = threads;
    ContextHandle context = createContext(load(openCpu(4).get(), fixtureModule()).get());
    EXPECT_LT(threadsLeft, 0);
    EXPECT_TRUE(Matmul(50, 6, 7).isRightOn(context.get()));
  }
}

TEST_F(Scarcity, ModulesLoadWithoutMemfd) {
  memoryFilesLeft = 0;
  ContextHandle context = createContext(load(openCpu(1).get(), fixtureModule()).get());
  EXPECT_LT(memoryFilesLeft, 0);
  EXPECT_TRUE(Matmul(5, 6, 7).isRightOn(context.get()));
}

} // namespace
} // namespace stepwell::test
