// What only the cuda and hip drivers have, on a test double: no GPU code runs here. Every test also
// fails if a call broke one of the vendor's rules, or if anything is left once the device is
// closed.

#include "runtime/GpuFeatures.h"
#include "runtime/Module.h"
#include "test/runtime/GpuTest.h"

#include <sys/wait.h>
#include <unistd.h>

namespace stepwell::test {
namespace {

using Strings = std::vector<std::string>;

class ComputeTest : public GpuTest {
protected:
  Status open() override {
    STEPWELL_TRY(computeStandIn->open(device, deviceIndex));
    return loadFixture();
  }

  int count(const std::string &function) { return machine.calls[function]; }
  void failAlways(std::string_view name, int error) {
    machine.inject = [=](std::string_view called) { return called == name ? error : 0; };
  }

  /// Adds word 1 and `kAddend` to word 0, in each of `kernels`.
  void dispatchChain(const DeviceBuffer &memory, int kernels) {
    commands->reset();
    for (int index = 0; index < kernels; ++index) {
      dispatchAdd(memory.at(0), memory.at(4), memory.at(0), 1);
      commands->barrier();
    }
  }
  DeviceBuffer upload(const Words &words) {
    DeviceBuffer memory;
    std::string_view bytes(reinterpret_cast<const char *>(words.data()), 4 * words.size());
    EXPECT_TRUE(succeeds(copyToDevice(*device, bytes, memory)));
    return memory;
  }
  uint32_t firstWordOf(const DeviceBuffer &memory) {
    uint32_t word = 0;
    EXPECT_TRUE(succeeds(device->read(memory.at(0), &word, 4)));
    return word;
  }

  /// The needs of the variant that is chosen among those with `needs`, or else the error.
  std::string choose(const std::vector<Strings> &needs) {
    std::vector variants(needs.size(), fixtureVariant(computeStandIn->description.driver));
    for (size_t index = 0; index < needs.size(); ++index)
      variants[index].features = needs[index];
    EXPECT_TRUE(succeeds(computeStandIn->start()));
    std::unique_ptr<Device> opened;
    EXPECT_TRUE(succeeds(computeStandIn->open(opened)));
    size_t chosen = 0;
    Status status = chooseVariant(variants, *opened, chosen);
    return status.failed() ? status.message() : testing::PrintToString(needs[chosen]);
  }

  vendor::Machine &machine = vendor::Machine::get();
  size_t deviceIndex = 0;
};

class Compute : public ComputeTest, public testing::WithParamInterface<std::string> {
protected:
  Compute() { computeStandIn.emplace(GetParam()); }
  bool isCuda() const { return GetParam() == "cuda"; }
};
INSTANTIATE_TEST_SUITE_P(Vendors, Compute, testing::Values("cuda", "hip"),
                         [](const auto &info) { return info.param; });

class Cuda : public ComputeTest {
protected:
  Cuda() { computeStandIn.emplace("cuda"); }

  /// The second of its buffers is 3 x `rows` x `columns` of 16 bits.
  Status runTile(const DeviceBuffer &memory, size_t offset, uint32_t rows, uint32_t columns) {
    commands->reset();
    dispatch(
        [=](const abi::LaunchEnv &env, abi::GpuMemory *const *bindings) {
          const abi::LaunchBuffer buffers[] = {{bindings[0], 8192, 0}, {bindings[1], 4096, 0}};
          const uint32_t words[] = {columns, rows, 3};
          return env.launch(&env, kTileShader, 5, buffers, words);
        },
        {memory.at(0), memory.at(offset)});
    return run();
  }
};

//===--- Launches -----------------------------------------------------------------------------===//

/// Without this, a double that checked nothing would pass every other test.
TEST_P(Compute, TheStandInNoticesBrokenRules) {
  ASSERT_TRUE(succeeds(computeStandIn->start()));
  compute::Api &api = computeStandIn->library->api;
  api.waitForStream = [](void *) { return 0; };
  api.destroyEvent = [](void *) { return 0; };
  ASSERT_TRUE(succeeds(open()));
  {
    Matmul matmul(2, 2, 2);
    DeviceBuffer memory = record(*commands, matmul);
    EXPECT_TRUE(run().failed());
  }
  close();
  EXPECT_EQ(computeStandIn->findFaults(),
            Strings({"cuEventElapsedTime breaks the rule that both events have been reached",
                     "cuStreamDestroy_v2 breaks the rule that a stream's work is waited for",
                     "leaked: event", "leaked: event", "leaked: stream"}));
  computeStandIn.reset();
}

TEST_P(Compute, ALongGridIsCutIntoParts) {
  ASSERT_TRUE(succeeds(open()));
  // HIP's limit is on threads, of which this shader has 1,024.
  uint32_t limit = isCuda() ? INT32_MAX : (1U << 22) - 1;
  dispatch([=](auto &env, auto *) { return env.launch(&env, kWideShader, 2 * limit + 1, {}, {}); });
  ASSERT_TRUE(succeeds(run()));
  Words parts;
  for (const vendor::Launch &launch : machine.launches)
    parts.insert(parts.end(), {launch.parameter<uint32_t>(0), launch.workgroups});
  EXPECT_EQ(parts, Words({0, limit, limit, limit, 2 * limit, 1}));
}

TEST_P(Compute, LargeSharedMemoryIsAskedForOnceAndGivenAtEachLaunch) {
  ASSERT_TRUE(succeeds(open()));
  dispatch([](auto &env, auto *) { return env.launch(&env, kWideShader, 1, {}, {}); });
  for (int round = 0; round < 2; ++round) {
    ASSERT_TRUE(succeeds(run()));
    EXPECT_EQ(machine.launches.at(round).sharedBytes, 200U << 10);
  }
  EXPECT_EQ(count("cuFuncSetAttribute"), isCuda() ? 1 : 0);
}

TEST_P(Compute, EachLaunchHasARecordOfItsOwnThatStartsAsZeros) {
  ASSERT_TRUE(succeeds(open()));
  DeviceBuffer memory = upload({0, 0});
  for (uint64_t value : {5, 6}) {
    dispatchChain(memory, 300);
    commands->dispatch(*executable, kFailingKernel, {}, {&value, 1});
    uint64_t later = 7;
    commands->dispatch(*executable, kFailingKernel, {}, {&later, 1});
    EXPECT_TRUE(fails(run(), SW_PROGRAM_ERROR, "failed on " + std::to_string(value)));
  }
  dispatchChain(memory, 302);
  EXPECT_TRUE(succeeds(run()));
}

TEST_F(Cuda, TensorMapsComeFirstAndAreEncodedOnce) {
  ASSERT_TRUE(succeeds(open()));
  DeviceBuffer memory = allocate(1 << 16);
  for (int round = 0; round < 3; ++round)
    ASSERT_TRUE(succeeds(runTile(memory, 8208, 10, 40)));
  EXPECT_EQ(count("cuTensorMapEncodeTiled"), 2);

  const vendor::Launch &launch = machine.launches.back();
  auto describe = [&](size_t index) {
    auto map = launch.parameter<vendor::TensorMap>(index);
    return std::vector<uint64_t>{map.address - launch.parameter<uint64_t>(2),
                                 map.sizes[0],
                                 map.sizes[1],
                                 map.sizes[2],
                                 map.strides[0],
                                 map.strides[1],
                                 map.box[0],
                                 map.box[1],
                                 map.box[2],
                                 static_cast<uint64_t>(map.elementBytes),
                                 static_cast<uint64_t>(map.swizzleBytes)};
  };
  EXPECT_EQ(describe(0), std::vector<uint64_t>({8208, 40, 10, 3, 80, 800, 64, 64, 1, 2, 128}));
  EXPECT_EQ(describe(1), std::vector<uint64_t>({0, 40, 3, 3, 320, 960, 16, 256, 1, 8, 128}));

  ASSERT_TRUE(succeeds(runTile(memory, 8208, 11, 40)));
  ASSERT_TRUE(succeeds(runTile(memory, 8224, 11, 40)));
  EXPECT_EQ(count("cuTensorMapEncodeTiled"), 4);
}

TEST_F(Cuda, ATensorThatTmaCannotReadIsRefused) {
  ASSERT_TRUE(succeeds(open()));
  DeviceBuffer memory = allocate(1 << 16);
  EXPECT_TRUE(fails(runTile(memory, 8, 10, 40), SW_PROGRAM_ERROR, "not aligned to 16 bytes"));
  EXPECT_TRUE(fails(runTile(memory, 0, 10, 41), SW_PROGRAM_ERROR, "not aligned to 16 bytes"));
  EXPECT_TRUE(fails(runTile(memory, 0, 0, 40), SW_PROGRAM_ERROR, "is empty"));
  EXPECT_TRUE(fails(runTile(memory, 0, 18, 40), SW_PROGRAM_ERROR,
                    "'tile': its tensor map of 54 rows of 80 bytes is empty, or larger than its "
                    "buffer of 4096 bytes"));
  EXPECT_TRUE(machine.launches.empty());
}

//===--- Submissions and memory ---------------------------------------------------------------===//

TEST_P(Compute, WorkIsSentBeforeItIsWaitedFor) {
  ASSERT_TRUE(succeeds(open()));
  Matmul matmul(4, 4, 4);
  DeviceBuffer memory = record(*commands, matmul);
  queue->submit(*commands, nullptr);
  EXPECT_EQ(count("cuLaunchKernel"), 1);
  EXPECT_EQ(count("cuStreamSynchronize"), 0);
  queue.reset();
  EXPECT_EQ(machine.launches.size(), 1U);
}

TEST_P(Compute, ARepeatedSubmissionCreatesNothingAndOnlyItsKernelIsTimed) {
  ASSERT_TRUE(succeeds(open()));
  for (int round = 0; round < 5; ++round) {
    Matmul matmul(20, 20, 20, round);
    commands->reset();
    DeviceBuffer memory = record(*commands, matmul);
    ASSERT_TRUE(succeeds(run()));
    EXPECT_EQ(matmul.result, matmul.expected);
    EXPECT_NEAR(queue->deviceNanoseconds(), 1000 * vendor::Machine::kLaunchMicroseconds, 1);
  }
  for (const char *once : {"cuMemAlloc_v2", "cuMemHostAlloc", "cuStreamCreate"})
    EXPECT_EQ(count(once), 1) << once;
  EXPECT_EQ(count("cuModuleLoadDataEx"), isCuda() ? 2 : 1);
  EXPECT_EQ(count("cuStreamBeginCapture_v2"), 0);
}

TEST_P(Compute, ManyKernelsBecomeAGraphWhenTheyComeAgain) {
  ASSERT_TRUE(succeeds(open()));
  DeviceBuffer memory = upload({0, 1});
  dispatchChain(memory, 20);
  for (uint32_t round = 1; round <= 4; ++round) {
    ASSERT_TRUE(succeeds(run()));
    EXPECT_NEAR(queue->deviceNanoseconds(), 20'000 * vendor::Machine::kLaunchMicroseconds, 1);
    EXPECT_EQ(firstWordOf(memory), round * 20 * (kAddend + 1));
  }
  EXPECT_EQ(count("cuLaunchKernel"), 40);
  EXPECT_EQ(count("cuGraphLaunch"), 3);

  DeviceBuffer other = upload({0, 2});
  dispatchChain(other, 20);
  ASSERT_TRUE(succeeds(run()));
  EXPECT_EQ(firstWordOf(other), 20 * (kAddend + 2));
  EXPECT_EQ(count("cuGraphLaunch"), 3);
}

TEST_P(Compute, AGraphDoesNotOutliveItsMemory) {
  machine.gpus[0].memoryBytes = 64 * kMebibyte;
  ASSERT_TRUE(succeeds(open()));
  DeviceBuffer small = upload({0, 0});
  for (int life = 0; life < 2; ++life) {
    DeviceBuffer memory = allocate(5 * kMebibyte);
    dispatchChain(memory, 10);
    for (int round = 0; round < 2; ++round)
      ASSERT_TRUE(succeeds(run()));
    // The pool gives its memory up, and gets the same address again.
    memory = {};
    ASSERT_TRUE(fails(device->allocate(65 * kMebibyte, memory), SW_OUT_OF_MEMORY));
  }
  EXPECT_EQ(machine.launches.front().parameters, machine.launches.at(20).parameters);
  EXPECT_EQ(count("cuGraphInstantiateWithFlags"), 2);
}

TEST_P(Compute, KernelsStillRunIfNoGraphCanBeMade) {
  for (std::string_view function :
       {"cuStreamBeginCapture_v2", "cuLaunchKernel", "cuGraphInstantiateWithFlags"}) {
    ASSERT_TRUE(succeeds(open()));
    {
      DeviceBuffer memory = upload({0, 0});
      dispatchChain(memory, 10);
      ASSERT_TRUE(succeeds(run()));
      machine.inject = [&, isFirst = true](std::string_view called) mutable {
        return called == function && std::exchange(isFirst, false) ? vendor::kNoMemory : 0;
      };
      for (int round = 0; round < 2; ++round)
        ASSERT_TRUE(succeeds(run())) << function;
      EXPECT_EQ(firstWordOf(memory), 30 * kAddend) << function;
    }
    close();
  }
  EXPECT_EQ(count("cuGraphLaunch"), 0);
}

TEST_P(Compute, ASecondDeviceLeavesTheThreadItsOwn) {
  machine.gpus.resize(2);
  machine.gpus[0].memoryBytes = 0;
  deviceIndex = 1;
  ASSERT_TRUE(succeeds(useEverything()));
  EXPECT_TRUE(vendor::Thread::get().contexts.empty());
  EXPECT_EQ(vendor::Thread::get().hipDevice, 0);
}

//===--- Variants -----------------------------------------------------------------------------===//

TEST_F(Cuda, TheNewestCodeThatTheChipRunsIsChosen) {
  const std::vector<Strings> kAll = {{"sm_80", "shared=65536"}, {"sm_89"}, {"sm_90"}, {"sm_90a"}};
  for (auto [capability, chosen] : {std::pair(80, 0), {86, 0}, {89, 1}, {90, 3}, {100, 2}}) {
    machine.gpus[0].capability = capability;
    EXPECT_EQ(choose(kAll), testing::PrintToString(kAll[chosen])) << capability;
  }
  machine.gpus[0] = {.capability = 86, .sharedBytes = 101376};
  EXPECT_EQ(choose({{"sm_89"}, {"sm_80", "shared=131072"}}),
            "no variant of the module can run here: cuda needs sm_89, which Stand-in (sm_86) "
            "lacks; cuda needs shared=131072 (it has 101376), which Stand-in (sm_86) lacks");
}

TEST_P(Compute, AnAmdChipRunsOnlyItsOwnCode) {
  std::string outcome = choose({{"gfx90a"}, {"gfx942"}, {"gfx950"}});
  if (isCuda())
    EXPECT_NE(outcome.find("needs gfx942, which Stand-in (sm_90) lacks"), std::string::npos);
  else
    EXPECT_EQ(outcome, R"({ "gfx942" })");
}

//===--- Failures -----------------------------------------------------------------------------===//

TEST_P(Compute, EachWayOfHavingNoDeviceIsToldApart) {
  const char *init = isCuda() ? "cuInit" : "hipInit";
  failAlways(init, vendor::kStub);
  EXPECT_TRUE(fails(computeStandIn->start(), SW_NOT_FOUND, "the toolkit's stub"));
  failAlways(init, 100);
  EXPECT_TRUE(fails(computeStandIn->start(), SW_NOT_FOUND, "its driver finds no GPU"));
  failAlways(init, 803);
  EXPECT_TRUE(fails(computeStandIn->start(), SW_SYSTEM_ERROR, "driver gave error 803"));
  machine.inject = nullptr;
  machine.gpus.clear();
  EXPECT_TRUE(fails(computeStandIn->start(), SW_NOT_FOUND, "its driver finds no GPU"));

  const char *files[] = {"libabsent.so.1"};
  computeStandIn->description.files = files;
  EXPECT_TRUE(fails(computeStandIn->start(), SW_NOT_FOUND, "missing or broken (libabsent.so.1"));
  files[0] = "libc.so.6";
  EXPECT_TRUE(fails(computeStandIn->start(), SW_NOT_FOUND, std::string(": it lacks ") + init));
}

TEST_P(Compute, CodeThatTheDeviceCannotRunIsRefusedAtLoad) {
  machine.gpus[0] = {.capability = 100, .architecture = "gfx950:xnack-"};
  EXPECT_TRUE(fails(open(), SW_UNSUPPORTED, "the code is for another chip"));
  close();
  machine.gpus[0] = {.sharedBytes = 65536};
  ASSERT_TRUE(succeeds(computeStandIn->start()));
  EXPECT_TRUE(fails(open(), SW_UNSUPPORTED,
                    "'wide': it needs 204800 bytes of shared memory, but this device has 65536"));
  failAlways("cuModuleGetFunction", vendor::kNoSuchName);
  EXPECT_TRUE(fails(open(), SW_INVALID_MODULE, "'matmul': cannot find it"));
  failAlways("cuModuleLoadDataEx", vendor::kBadPtx);
  EXPECT_TRUE(fails(open(), SW_INVALID_MODULE, "driver rejects the code"));
}

TEST_F(Cuda, AnOldDriverIsNamedWithItsCompilersLog) {
  machine.driverVersion = 12020;
  machine.ptxVersion = 82;
  EXPECT_TRUE(fails(open(), SW_UNSUPPORTED,
                    "the NVIDIA driver, for CUDA 12.2, is too old for this PTX; install a newer "
                    "one\nstand-in: unsupported .version 8.4"));
  computeStandIn->library->api.encodeTensorMap = nullptr;
  EXPECT_TRUE(fails(open(), SW_UNSUPPORTED, "'tile': it has tensor maps, which need"));
}

TEST_P(Compute, RunningOutOfMemoryLeavesTheDeviceUsable) {
  machine.gpus[0].memoryBytes = 16 * kMebibyte;
  ASSERT_TRUE(succeeds(open()));
  DeviceBuffer memory = allocate(9 * kMebibyte);
  DeviceBuffer more;
  EXPECT_TRUE(fails(device->allocate(10 * kMebibyte, more), SW_OUT_OF_MEMORY,
                    "a buffer of 10485760 bytes: cannot allocate it"));
  memory = {};
  memory = allocate(10 * kMebibyte);
  expectSum(memory.at(0), memory.at(100), memory.at(204), 10);
}

TEST_P(Compute, ARefusedLaunchIsNamedAndLeavesTheDeviceUsable) {
  ASSERT_TRUE(succeeds(open()));
  Matmul matmul(4, 4, 4);
  DeviceBuffer memory = record(*commands, matmul);
  failAlways("cuLaunchKernel", vendor::kNoResources);
  EXPECT_TRUE(fails(run(), SW_UNSUPPORTED, "cannot launch 'matmul': its workgroup needs more"));
  machine.inject = nullptr;
  ASSERT_TRUE(succeeds(run()));
  EXPECT_EQ(matmul.result, matmul.expected);
}

TEST_P(Compute, AFaultLosesTheDeviceForGood) {
  ASSERT_TRUE(succeeds(open()));
  DeviceBuffer memory = allocate(16);
  dispatch(
      [](const abi::LaunchEnv &env, abi::GpuMemory *const *bindings) {
        const abi::LaunchBuffer buffers[] = {{*bindings, 4}, {*bindings, 4}, {*bindings, 4}};
        const uint32_t words[kAddWords] = {};
        return env.launch(&env, kAddShader, 1 << 30, buffers, words);
      },
      {memory.at(0)});
  EXPECT_TRUE(fails(run(), SW_DEVICE_LOST, "device was lost (ILLEGAL_ADDRESS), and only a new"));
  commands->reset();
  EXPECT_TRUE(fails(run(), SW_DEVICE_LOST));
  EXPECT_TRUE(fails(device->allocate(1, memory), SW_DEVICE_LOST));
  memory = {};
  close();
  EXPECT_TRUE(fails(open(), SW_DEVICE_LOST));
}

TEST_P(Compute, AnyOneCallMayFailAndNothingLeaks) {
  auto useWithAGraph = [&] {
    STEPWELL_TRY(computeStandIn->start());
    STEPWELL_TRY(useEverything());
    DeviceBuffer memory;
    STEPWELL_TRY(device->allocate(8, memory));
    dispatchChain(memory, 8);
    STEPWELL_TRY(run());
    return run();
  };
  int failures = 0;
  for (int failing = 0;; ++failing) {
    int calls = 0;
    machine.inject = [&](std::string_view) { return calls++ == failing ? 999 : 0; };
    Status status = useWithAGraph();
    close();
    ASSERT_EQ(computeStandIn->findFaults(), Strings()) << failing;
    if (calls <= failing) {
      EXPECT_TRUE(succeeds(status));
      break;
    }
    // A failure in making a graph is passed over.
    if (status.failed()) {
      EXPECT_NE(std::string(status.message()).find("error 999"), std::string::npos) << failing;
      ++failures;
    }
  }
  EXPECT_GT(failures, 50);
}

TEST_P(Compute, AForkedChildIsRefusedAndMakesNoCall) {
  ASSERT_TRUE(succeeds(open()));
  Matmul matmul(4, 4, 4);
  DeviceBuffer memory = record(*commands, matmul);
  ASSERT_TRUE(succeeds(run()));
  pid_t child = fork();
  if (child == 0) {
    machine.calls.clear();
    bool isRefused = fails(run(), SW_UNSUPPORTED, "after fork()");
    memory = {};
    close();
    _exit(isRefused && machine.calls.empty() ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(succeeds(run()));
}

//===--- Through the C API --------------------------------------------------------------------===//

TEST(Installed, TheSystemsLibraryIsFoundAndAModuleRunsOnIt) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets a variable.
  const char *variable = std::getenv("STEPWELL_STAND_IN");
  if (!variable)
    GTEST_SKIP() << "CTest runs this with the stand-in on LD_LIBRARY_PATH";
  std::string driver = variable;
  ComputeStandIn standIn(driver);
  standIn.machine.gpus = {{.capability = 86, .architecture = "gfx1100"}, {}};
  std::string chip;
  EXPECT_EQ(findComputeChip(driver, 0, chip), "");
  EXPECT_EQ(chip, driver == "cuda" ? "sm_86" : "gfx1100");
  EXPECT_EQ(findComputeChip(driver, 2, chip), "there is no device '" + driver +
                                                  "://2': this machine has " + driver + "://0, " +
                                                  driver + "://1");
  {
    sw_device *opened = nullptr;
    ASSERT_TRUE(succeeds(sw_device_open((driver + "://1").c_str(), nullptr, &opened)));
    DeviceHandle device(opened);
    std::string weights = randomBytes(1000);
    ModuleDescription description = fixtureModule();
    description.variants.push_back(fixtureVariant(driver));
    description.variants.back().constants = weights;
    ContextHandle context = createContext(load(device.get(), description).get());
    int &uploads = standIn.machine.calls["cuMemcpyHtoDAsync_v2"];
    EXPECT_EQ(std::exchange(uploads, 0), 1);
    onThreads(3, [&](int thread) {
      for (int64_t size = 1; size <= 8; ++size)
        EXPECT_TRUE(Matmul(5 * size, 9, size + thread).isRightOn(context.get()));
    });
    EXPECT_EQ(uploads, 2 * 3 * 8);
  }
  EXPECT_EQ(standIn.findFaults(), Strings());
}

} // namespace
} // namespace stepwell::test
