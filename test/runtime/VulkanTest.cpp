// What only the Vulkan driver has: launches, its memory, and each way in which a device can fail.
// The failures are injected, and the small or discrete devices are the real one with other limits.

#include "runtime/Module.h"
#include "runtime/Vulkan/VulkanDriver.h"
#include "test/runtime/GpuTest.h"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <numeric>

namespace stepwell::test {
namespace {

class Vulkan : public GpuTest {
protected:
  Vulkan() { standIn.emplace(); }

  Status open() override {
    STEPWELL_TRY(standIn->open(device));
    return loadFixture();
  }
  VkPhysicalDeviceLimits &limits() { return standIn->adapter().properties.limits; }

  void failAlways(std::string_view name, VkResult result) {
    standIn->inject = [=](std::string_view called) { return called == name ? result : VK_SUCCESS; };
  }
};

//===--- Launches -----------------------------------------------------------------------------===//

TEST_F(Vulkan, BuffersThatShareADescriptorAreUsedInPlace) {
  ASSERT_TRUE(succeeds(open()));
  DeviceBuffer first = allocate(1000);
  DeviceBuffer second = allocate(1000);
  expectSum(second.at(20), first.at(504), first.at(12), 100);
  EXPECT_EQ(standIn->count("vkCmdCopyBuffer"), 0);
}

TEST_F(Vulkan, BuffersTooFarApartAreGathered) {
  limits().maxStorageBufferRange = 4096;
  ASSERT_TRUE(succeeds(open()));
  DeviceBuffer memory = allocate(20000);
  expectSum(memory.at(16004), memory.at(8), memory.at(8012), 100);
  EXPECT_EQ(standIn->count("vkCmdCopyBuffer"), 4);
  EXPECT_GE(queue->scratchBytes(), 1200U);
}

TEST_F(Vulkan, BuffersOfDifferentAllocationsAreGatheredAndStillAlias) {
  ASSERT_TRUE(succeeds(open()));
  DeviceBuffer small = allocate(1000);
  DeviceBuffer large = allocate(9 * kMebibyte);
  expectSum(small.at(4), large.at(8), large.at(2000), 100);

  Words result(100);
  commands->reset();
  dispatchAdd(small.at(4), large.at(8), small.at(4), 100);
  commands->barrier();
  commands->download(small.at(4), result.data(), 400);
  int copies = standIn->count("vkCmdCopyBuffer");
  ASSERT_TRUE(succeeds(run()));
  EXPECT_EQ(result, countFrom(kAddend + 8, 100, 2));
  EXPECT_EQ(standIn->count("vkCmdCopyBuffer") - copies, 3);
}

TEST_F(Vulkan, ALongGridIsSplit) {
  limits().maxComputeWorkGroupCount[0] = 65535;
  ASSERT_TRUE(succeeds(open()));
  DeviceBuffer memory = allocate(2 * kMebibyte);
  expectSum(memory.at(0), memory.at(600'000), memory.at(1'200'004), 2 * 65535 + 1);
  EXPECT_EQ(standIn->count("vkCmdDispatch"), 3);
}

TEST_F(Vulkan, DescriptorsStartWhereTheDeviceAllows) {
  limits().minStorageBufferOffsetAlignment = 256;
  ASSERT_TRUE(succeeds(open()));
  DeviceBuffer tiny = allocate(1);
  DeviceBuffer memory = allocate(2000);
  expectSum(memory.at(300), memory.at(804), memory.at(1300), 100);
}

TEST_F(Vulkan, LaunchesRunInOrderAndKernelsShareScratch) {
  ASSERT_TRUE(succeeds(open()));
  Words words = countFrom(0, 12);
  DeviceBuffer memory = allocate(48);
  commands->upload(words.data(), memory.at(0), 48);
  commands->barrier();
  auto triple = [](const abi::LaunchEnv &env, abi::GpuMemory *const *bindings) {
    abi::GpuMemory *doubled = env.scratch(&env, 3 * kMebibyte);
    if (!doubled || !env.scratch(&env, 0) || launchAdd(env, *bindings, *bindings, doubled, 4))
      return 1;
    return launchAdd(env, doubled, *bindings, *bindings, 4);
  };
  for (size_t offset : {0, 16, 32})
    dispatch(triple, {memory.at(offset)});
  commands->barrier();
  commands->download(memory.at(0), words.data(), 48);
  ASSERT_TRUE(succeeds(run()));
  EXPECT_EQ(words, countFrom(2 * kAddend, 12, 3));
  EXPECT_EQ(queue->scratchBytes(), 3 * kMebibyte);
  // One for the device, and one for the records.
  EXPECT_EQ(standIn->count("vkAllocateMemory"), 2);
}

TEST_F(Vulkan, IndependentCommandsGetNoBarrier) {
  ASSERT_TRUE(succeeds(open()));
  DeviceBuffer memory = allocate(10 * 256);
  for (size_t offset = 0; offset < memory.bytes; offset += 256)
    dispatchAdd(memory.at(offset), memory.at(offset + 16), memory.at(offset + 32), 4);
  ASSERT_TRUE(succeeds(run()));
  // One before all of them, and one for the host.
  EXPECT_EQ(standIn->count("vkCmdPipelineBarrier"), 2);
  EXPECT_EQ(standIn->count("vkQueueSubmit"), 1);
}

/// Without this, a layer that did not load would pass every other test.
TEST_F(Vulkan, TheValidationLayerNoticesAMissingBarrier) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets a variable.
  if (!std::getenv("VK_INSTANCE_LAYERS"))
    GTEST_SKIP() << "test/vulkan_drivers.py turns the layer on";
  standIn->instance.vk.vkCmdPipelineBarrier = [](auto...) {};
  ASSERT_TRUE(succeeds(open()));
  // A read after a write: the layer lets two shaders write one range in silence.
  DeviceBuffer memory = allocate(1024);
  const uint64_t sizes[] = {2, 2, 2};
  for (size_t offset : {0, 256}) {
    const DeviceAddress bindings[] = {memory.at(offset), memory.at(offset),
                                      memory.at(offset + 256)};
    commands->dispatch(*executable, kMatmulKernel, bindings, sizes);
  }
  testing::internal::CaptureStdout();
  Status status = run();
  bool isReported = testing::internal::GetCapturedStdout().find("HAZARD") != std::string::npos;
  EXPECT_TRUE(isReported);
}

TEST_F(Vulkan, AKernelThatFailsOnTheHostLeavesEarlierWorkDone) {
  ASSERT_TRUE(succeeds(open()));
  Matmul before(3, 4, 5);
  Matmul after(3, 4, 5);
  DeviceBuffer first = record(*commands, before);
  dispatch([](const abi::LaunchEnv &env, auto *) {
    const int64_t values[] = {3, -4};
    return env.fail(&env, "{} is not {}", values, 2);
  });
  DeviceBuffer second = record(*commands, after);
  EXPECT_TRUE(fails(run(), SW_PROGRAM_ERROR, "3 is not -4"));
  EXPECT_EQ(before.result, before.expected);
  EXPECT_NE(after.result, after.expected);
}

TEST_F(Vulkan, BadLaunchesAreRefused) {
  ASSERT_TRUE(succeeds(open()));
  DeviceBuffer memory = allocate(256);
  dispatchAdd(memory.at(0), memory.at(0), memory.at(200), 20);
  EXPECT_TRUE(fails(run(), SW_PROGRAM_ERROR, "'add': it reaches for 80 bytes at offset 200"));
  commands->reset();
  dispatch([](auto &env, auto *) { return env.launch(&env, kAddShader, INT64_MAX, {}, {}); });
  EXPECT_TRUE(fails(run(), SW_UNSUPPORTED, "workgroups overflow 32 bits"));
  commands->reset();
  dispatch([](auto &env, auto *) { return env.scratch(&env, -1) ? 0 : 1; });
  EXPECT_TRUE(fails(run(), SW_OUT_OF_MEMORY));
  commands->reset();
  dispatch([](auto &env, auto *) { return env.launch(&env, kAddShader, -1, {}, {}); });
  EXPECT_TRUE(succeeds(run()));
  EXPECT_EQ(standIn->count("vkCmdDispatch"), 0);
}

TEST_F(Vulkan, ABufferOverTheRangeIsAnError) {
  limits().maxStorageBufferRange = 4096;
  ASSERT_TRUE(succeeds(open()));
  for (int64_t rows : {1025, 1024}) {
    Matmul matmul(rows, 1, 1);
    commands->reset();
    DeviceBuffer memory = record(*commands, matmul);
    if (rows == 1024)
      EXPECT_TRUE(succeeds(run()));
    else
      EXPECT_TRUE(fails(run(), SW_UNSUPPORTED,
                        "'matmul': it binds 4112 bytes as one buffer, but the range of this "
                        "Vulkan device is 4096"));
    EXPECT_EQ(matmul.result == matmul.expected, rows == 1024);
  }
}

//===--- Submissions and memory ---------------------------------------------------------------===//

TEST_F(Vulkan, WorkIsSentBeforeItIsWaitedFor) {
  ASSERT_TRUE(succeeds(open()));
  Matmul matmul(4, 4, 4);
  DeviceBuffer memory = record(*commands, matmul);
  queue->submit(*commands, nullptr);
  EXPECT_EQ(standIn->count("vkQueueSubmit"), 1);
  EXPECT_EQ(standIn->count("vkWaitForFences"), 0);
  queue.reset();
  EXPECT_EQ(standIn->count("vkWaitForFences"), 1);
}

TEST_F(Vulkan, ARepeatedSubmissionCreatesNothing) {
  standIn->becomeDiscrete();
  ASSERT_TRUE(succeeds(open()));
  for (int round = 0; round < 5; ++round) {
    Matmul matmul(20, 20, 20, round);
    commands->reset();
    DeviceBuffer memory = record(*commands, matmul);
    ASSERT_TRUE(succeeds(run()));
    EXPECT_EQ(matmul.result, matmul.expected);
  }
  EXPECT_EQ(standIn->count("vkAllocateMemory"), 2);
  for (const char *once : {"vkCreateComputePipelines", "vkCreateDescriptorPool", "vkCreateFence"})
    EXPECT_EQ(standIn->count(once), 1) << once;
  EXPECT_EQ(standIn->count("vkQueueSubmit"), 5);
}

TEST_F(Vulkan, SmallBuffersShareAllocationsAndNeverOverlap) {
  ASSERT_TRUE(succeeds(open()));
  std::vector<DeviceBuffer> buffers(300);
  std::vector<std::string> contents(buffers.size());
  for (size_t step = 0; step < 1000; ++step) {
    size_t index = step * 7919 % buffers.size();
    buffers[index] = {};
    contents[index].assign(step * 104'729 % 30'000, static_cast<char>(step));
    ASSERT_TRUE(succeeds(device->allocate(contents[index].size(), buffers[index])));
    commands->reset();
    commands->upload(contents[index].data(), buffers[index].at(0), contents[index].size());
    ASSERT_TRUE(succeeds(run()));
  }
  for (size_t index = 0; index < buffers.size(); ++index) {
    std::string found(contents[index].size(), '\0');
    ASSERT_TRUE(succeeds(device->read(buffers[index].at(0), found.data(), found.size())));
    EXPECT_TRUE(found == contents[index]) << index;
  }
  EXPECT_LE(standIn->count("vkAllocateMemory"), 2);
}

TEST_F(Vulkan, ALargeTransferGoesThroughBoundedStaging) {
  standIn->becomeDiscrete();
  ASSERT_TRUE(succeeds(open()));
  std::string sent = randomBytes(1'000'003);
  while (sent.size() < 70 * kMebibyte)
    sent.append(sent, 0, 1'000'003);
  DeviceBuffer memory;
  ASSERT_TRUE(succeeds(copyToDevice(*device, sent, memory)));
  std::string received(sent.size(), '\0');
  ASSERT_TRUE(succeeds(device->read(memory.at(0), received.data(), received.size())));
  EXPECT_TRUE(sent == received);
  EXPECT_EQ(standIn->count("vkQueueSubmit"), 4);
  EXPECT_EQ(standIn->count("vkAllocateMemory"), 2);
}

//===--- Failures -----------------------------------------------------------------------------===//

TEST_F(Vulkan, CachedMemoryIsGivenUpBeforeRunningOut) {
  ASSERT_TRUE(succeeds(open()));
  allocate(5 * kMebibyte);
  standIn->inject = [isFull = true](std::string_view called) mutable {
    bool fails = called == "vkAllocateMemory" && std::exchange(isFull, false);
    return fails ? VK_ERROR_OUT_OF_DEVICE_MEMORY : VK_SUCCESS;
  };
  DeviceBuffer memory = allocate(6 * kMebibyte);
  EXPECT_EQ(standIn->count("vkFreeMemory"), 1);
}

TEST_F(Vulkan, RunningOutOfMemoryLeavesTheDeviceUsable) {
  ASSERT_TRUE(succeeds(open()));
  failAlways("vkAllocateMemory", VK_ERROR_OUT_OF_DEVICE_MEMORY);
  DeviceBuffer memory;
  EXPECT_TRUE(
      fails(device->allocate(300, memory), SW_OUT_OF_MEMORY,
            "a buffer of 300 bytes: cannot allocate it: the Vulkan device is out of memory"));
  standIn->inject = nullptr;
  memory = allocate(300);
  expectSum(memory.at(0), memory.at(100), memory.at(204), 10);
}

TEST_F(Vulkan, ALostDeviceStaysLostUntilItIsOpenedAgain) {
  for (const char *function : {"vkQueueSubmit", "vkWaitForFences"}) {
    ASSERT_TRUE(succeeds(open()));
    {
      Matmul matmul(4, 4, 4);
      DeviceBuffer memory = record(*commands, matmul);
      failAlways(function, VK_ERROR_DEVICE_LOST);
      EXPECT_TRUE(fails(run(), SW_DEVICE_LOST, "the Vulkan device was lost"));
      standIn->inject = nullptr;
      EXPECT_TRUE(fails(run(), SW_DEVICE_LOST));
      EXPECT_NE(matmul.result, matmul.expected);
      DeviceBuffer more;
      EXPECT_TRUE(fails(device->allocate(1, more), SW_DEVICE_LOST));
    }
    close();
  }
  EXPECT_TRUE(succeeds(useEverything()));
}

TEST_F(Vulkan, AnyOneCallMayFailAndNothingLeaks) {
  standIn->becomeDiscrete();
  int failures = 0;
  for (int failing = 0;; ++failing) {
    int calls = 0;
    standIn->inject = [&](std::string_view) {
      return calls++ == failing ? VK_ERROR_OUT_OF_HOST_MEMORY : VK_SUCCESS;
    };
    Status status = useEverything();
    close();
    ASSERT_EQ(standIn->findLeaks(), std::vector<std::string>()) << failing;
    if (calls <= failing) {
      EXPECT_TRUE(succeeds(status));
      break;
    }
    // An allocation is tried twice.
    if (status.failed()) {
      EXPECT_TRUE(fails(status, SW_OUT_OF_MEMORY, "out of host memory"));
      ++failures;
    }
  }
  standIn->inject = nullptr;
  EXPECT_GT(failures, 30);
}

TEST_F(Vulkan, TheBestVariantThatFitsIsChosenAndTheErrorNamesWhatIsMissing) {
  standIn->adapter().features = {.dot = 1, .threads = 256};
  ASSERT_TRUE(succeeds(open()));
  auto needing = [](std::vector<std::string> features) {
    ModuleVariant variant = fixtureVariant("vulkan");
    variant.features = std::move(features);
    return variant;
  };
  std::vector variants{needing({"int64", "dot", "threads=512", "warp"}), fixtureVariant()};
  size_t chosen = 0;
  EXPECT_TRUE(fails(chooseVariant(variants, *device, chosen), SW_UNSUPPORTED,
                    "vulkan needs int64, threads=512 (it has 256), warp, which " +
                        std::string(standIn->adapter().properties.deviceName) +
                        " lacks; cpu is for the device 'cpu', not 'vulkan'"));
  variants.push_back(needing({}));
  variants.push_back(needing({"dot", "threads=256"}));
  ASSERT_TRUE(succeeds(chooseVariant(variants, *device, chosen)));
  EXPECT_EQ(chosen, 3U);
}

TEST_F(Vulkan, CodeThatTheDeviceCannotLaunchIsRefusedAtLoad) {
  standIn->adapter().features.buffers = 2;
  EXPECT_TRUE(fails(open(), SW_UNSUPPORTED, "'matmul' binds 3 buffers, but this device allows 2"));
  SharedObject forCpu;
  ASSERT_TRUE(succeeds(forCpu.load(fixtureVariant().object)));
  EXPECT_TRUE(fails(device->load({}, forCpu, executable), SW_INVALID_MODULE, "of shaders"));
}

TEST_F(Vulkan, AForkedChildIsRefusedAndCanReleaseEverything) {
  ASSERT_TRUE(succeeds(open()));
  Matmul matmul(4, 4, 4);
  DeviceBuffer memory = record(*commands, matmul);
  ASSERT_TRUE(succeeds(run()));
  pid_t child = fork();
  if (child == 0) {
    bool isRefused = fails(run(), SW_UNSUPPORTED, "after fork()");
    memory = {};
    close();
    _exit(isRefused ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(succeeds(run()));
}

/// The system's loader, but for one function.
template <auto Replacement>
Status startWith(const char *replaced) {
  static PFN_vkGetInstanceProcAddr real;
  static std::string_view replacedName;
  replacedName = replaced;
  STEPWELL_TRY(vulkan::openLoader(vulkan::kLoaderLibrary, real));
  return vulkan::Instance().start([](VkInstance instance, const char *name) {
    return name == replacedName ? reinterpret_cast<PFN_vkVoidFunction>(Replacement)
                                : real(instance, name);
  });
}

VkResult findNoDriver(const VkInstanceCreateInfo *, const VkAllocationCallbacks *, VkInstance *) {
  return VK_ERROR_INCOMPATIBLE_DRIVER;
}
VkResult findNoDevice(VkInstance, uint32_t *count, VkPhysicalDevice *) {
  *count = 0;
  return VK_SUCCESS;
}
void describeOldDevice(VkPhysicalDevice, VkPhysicalDeviceProperties *properties) {
  *properties = {.apiVersion = VK_API_VERSION_1_0};
}

TEST(VulkanLoader, EachWayOfHavingNoDeviceIsToldApart) {
  EXPECT_TRUE(fails(startWith<findNoDriver>("vkCreateInstance"), SW_NOT_FOUND, "no driver for"));
  EXPECT_TRUE(fails(startWith<findNoDevice>("vkEnumeratePhysicalDevices"), SW_NOT_FOUND,
                    "no installed Vulkan driver finds a device"));
  EXPECT_TRUE(fails(startWith<describeOldDevice>("vkGetPhysicalDeviceProperties"), SW_NOT_FOUND,
                    "no device has Vulkan 1.1"));
  EXPECT_TRUE(fails(startWith<PFN_vkVoidFunction{}>("vkGetPhysicalDeviceFeatures2"), SW_NOT_FOUND,
                    "older than 1.1"));
}

//===--- Through the C API --------------------------------------------------------------------===//

TEST(VulkanApi, DevicesAreListedAndDescribed) {
  ASSERT_TRUE(sw_device_at(1));
  EXPECT_STREQ(sw_device_at(1)->name, "vulkan://0");
  EXPECT_EQ(sw_device_at(1000), nullptr);
  sw_device *device = nullptr;
  EXPECT_TRUE(
      fails(sw_device_open("vulkan://99", nullptr, &device), SW_NOT_FOUND, "has vulkan://0"));
  for (const char *name : {"abacus", "vulkan://", "vulkan://-1", "vulkan://0x", "vulkan:0"})
    EXPECT_TRUE(
        fails(sw_device_open(name, nullptr, &device), SW_NOT_FOUND, "has: cpu, vulkan://0"));

  GpuDescription description;
  ASSERT_EQ(describeVulkanDevice(0, description), "");
  EXPECT_NE(std::string(sw_device_at(1)->description)
                .find("+shared=" + std::to_string(description.features.sharedBytes)),
            std::string::npos);
  EXPECT_NE(describeVulkanDevice(99, description), "");
}

TEST(VulkanApi, ManyThreadsCallAModuleAndGetTheDevicesTime) {
  sw_device *opened = nullptr;
  ASSERT_TRUE(succeeds(sw_device_open("vulkan", nullptr, &opened)));
  DeviceHandle device(opened);
  ModuleDescription description = fixtureModule();
  description.variants.push_back(fixtureVariant("vulkan"));
  ModuleHandle module = load(device.get(), description);
  EXPECT_TRUE(sw_module_variant_at(module.get(), 1)->is_loaded);
  ContextHandle context = createContext(module.get());
  device.reset();
  module.reset();
  onThreads(3, [&](int thread) {
    for (int64_t size = 0; size < 8; ++size)
      EXPECT_TRUE(Matmul(5 * size, 9, size + thread).isRightOn(context.get()));
  });

  sw_call_statistics statistics{.struct_size = sizeof statistics};
  sw_call_options options{.struct_size = sizeof options, .statistics = &statistics};
  ASSERT_TRUE(succeeds(Matmul(30, 30, 30).call(context.get(), &options)));
  EXPECT_GT(statistics.device_nanoseconds, 0U);
}

// Each of these has a process to itself.

TEST(WithoutVulkan, TheCpuNeverLoadsIt) {
  if (testing::UnitTest::GetInstance()->test_to_run_count() > 1)
    GTEST_SKIP() << "another test may have loaded it";
  ASSERT_TRUE(sw_device_at(0));
  ModuleDescription description = fixtureModule();
  description.variants.push_back(fixtureVariant("vulkan"));
  ContextHandle context = createContext(load(openCpu(1).get(), description).get());
  EXPECT_TRUE(Matmul(3, 4, 5).isRightOn(context.get()));
  EXPECT_EQ(dlopen(vulkan::kLoaderLibrary, RTLD_LAZY | RTLD_NOLOAD), nullptr);
}

TEST(WithoutVulkan, AMissingLoaderIsNamed) {
  PFN_vkGetInstanceProcAddr lookUp = nullptr;
  EXPECT_TRUE(fails(vulkan::openLoader("libvulkan.so.none", lookUp), SW_NOT_FOUND,
                    "the Vulkan loader is missing or broken (libvulkan.so.none"));
  EXPECT_TRUE(
      fails(vulkan::openLoader("libc.so.6", lookUp), SW_NOT_FOUND, "vkGetInstanceProcAddr"));
}

} // namespace
} // namespace stepwell::test
