// The conformance suite: what runtime/Driver.h promises, on every driver. A new driver adds the
// fixture's kernels, built for its device, to `fixtureVariant`. CUDA and HIP are a test double.

#include "test/runtime/DeviceTest.h"

namespace stepwell::test {
namespace {

class Conformance : public DeviceTest, public testing::WithParamInterface<std::string> {
protected:
  void SetUp() override {
    if (GetParam() == "vulkan_discrete") {
      standIn.emplace().becomeDiscrete();
      ASSERT_TRUE(succeeds(standIn->open(device)));
    } else if (GetParam() == "cuda" || GetParam() == "hip") {
      ASSERT_TRUE(succeeds(computeStandIn.emplace(GetParam()).open(device)));
    } else {
      ASSERT_TRUE(succeeds(openDevice(GetParam(), {sizeof(sw_device_options), 2}, device)));
    }
    ASSERT_TRUE(succeeds(loadFixture()));
  }
};

INSTANTIATE_TEST_SUITE_P(Drivers, Conformance,
                         testing::Values("cpu", "vulkan", "vulkan_discrete", "cuda", "hip"),
                         [](const auto &info) { return info.param; });

TEST_P(Conformance, BytesSurviveUploadCopyAndDownload) {
  for (size_t size : {0, 1, 4099, (3 << 20) + 5}) {
    std::string sent = randomBytes(size);
    std::string received(size, '\0');
    DeviceBuffer first;
    ASSERT_TRUE(succeeds(copyToDevice(*device, sent, first)));
    DeviceBuffer second = allocate(size + 3);
    commands->reset();
    commands->copy(first.at(0), second.at(3), size);
    commands->barrier();
    commands->download(second.at(3), received.data(), size);
    ASSERT_TRUE(succeeds(run()));
    EXPECT_TRUE(sent == received) << size;
    received.assign(size, '\0');
    ASSERT_TRUE(succeeds(device->read(second.at(3), received.data(), size)));
    EXPECT_TRUE(sent == received) << size;
  }
}

TEST_P(Conformance, TransfersKeepTheirPlaceAmongOtherCommands) {
  DeviceBuffer memory;
  ASSERT_TRUE(succeeds(copyToDevice(*device, "old", memory)));
  std::string before = "...";
  std::string after = "......";
  DeviceBuffer both = allocate(6);
  commands->copy(memory.at(0), both.at(0), 3);
  commands->barrier();
  commands->upload("new", memory.at(0), 3);
  commands->barrier();
  commands->download(memory.at(0), before.data(), 3);
  commands->barrier();
  commands->upload("end", memory.at(0), 3);
  commands->upload(before.data(), both.at(3), 3);
  commands->barrier();
  commands->download(both.at(0), after.data(), 6);
  ASSERT_TRUE(succeeds(run()));
  EXPECT_EQ(after, "oldnew");
}

TEST_P(Conformance, EmptyBuffersCanBeBound) {
  Matmul matmul(3, 2, 0);
  std::ranges::fill(matmul.result, -1);
  DeviceBuffer empty = allocate(0);
  DeviceBuffer full = allocate(256);
  const DeviceAddress bindings[] = {empty.at(0), full.at(256), full.at(0)};
  const uint64_t sizes[] = {3, 2, 0};
  commands->dispatch(*executable, kMatmulKernel, bindings, sizes);
  commands->barrier();
  commands->download(full.at(0), matmul.result.data(), matmul.output.capacity);
  ASSERT_TRUE(succeeds(run()));
  EXPECT_EQ(matmul.result, matmul.expected);
}

TEST_P(Conformance, NeighboursNeedNoBarrierAndNoMoreThanTheirElementsAlignment) {
  Matmul matmul(1, 3, 5);
  constexpr size_t kCopies = 300;
  DeviceBuffer memory = allocate(84 + 12 * kCopies);
  commands->upload(matmul.lhs.data(), memory.at(4), 20);
  commands->upload(matmul.rhs.data(), memory.at(24), 60);
  commands->barrier();
  const uint64_t sizes[] = {1, 3, 5};
  std::vector<float> expected;
  for (size_t copy = 0; copy < kCopies; ++copy) {
    const DeviceAddress bindings[] = {memory.at(4), memory.at(24), memory.at(84 + 12 * copy)};
    commands->dispatch(*executable, kMatmulKernel, bindings, sizes);
    expected.insert(expected.end(), matmul.expected.begin(), matmul.expected.end());
  }
  commands->barrier();
  std::vector<float> results(3 * kCopies);
  commands->download(memory.at(84), results.data(), 12 * kCopies);
  ASSERT_TRUE(succeeds(run()));
  EXPECT_EQ(results, expected);
}

TEST_P(Conformance, BorrowedMemoryIsTheHosts) {
  std::string memory = "abcd";
  std::optional<DeviceBuffer> view = device->borrow(memory.data(), 4);
  if (!view)
    GTEST_SKIP() << "this device cannot reach host memory";
  commands->copy(view->at(0), view->at(2), 2);
  ASSERT_TRUE(succeeds(run()));
  EXPECT_EQ(memory, "abab");
}

TEST_P(Conformance, AnImpossibleAllocationIsAnError) {
  DeviceBuffer buffer;
  EXPECT_TRUE(fails(device->allocate(SIZE_MAX - 5, buffer), SW_OUT_OF_MEMORY));
}

TEST_P(Conformance, RecordedCommandsRunEachTimeTheyAreSubmitted) {
  Matmul matmul(9, 7, 5);
  DeviceBuffer memory = record(*commands, matmul);
  EXPECT_NE(matmul.result, matmul.expected);
  for (int round = 0; round < 2; ++round) {
    ASSERT_TRUE(succeeds(run()));
    EXPECT_EQ(std::exchange(matmul.result[0], -999), matmul.expected[0]);
  }
  commands->reset();
  ASSERT_TRUE(succeeds(run()));
  EXPECT_EQ(matmul.result[0], -999);
}

TEST_P(Conformance, AnEventCoversEarlierSubmissions) {
  Matmul matmul(4, 4, 4);
  DeviceBuffer memory = record(*commands, matmul);
  std::unique_ptr<CommandBuffer> empty = queue->createCommandBuffer();
  Event first = queue->submit(*commands, nullptr);
  ASSERT_TRUE(succeeds(queue->wait(queue->submit(*empty, nullptr))));
  EXPECT_EQ(matmul.result, matmul.expected);
  EXPECT_TRUE(succeeds(queue->wait(first)));
}

TEST_P(Conformance, AFailureDropsLaterWorkAndLeavesTheQueueUsable) {
  Matmul matmul(4, 4, 4);
  DeviceBuffer memory = record(*commands, matmul);
  std::unique_ptr<CommandBuffer> failing = queue->createCommandBuffer();
  const uint64_t scalars[] = {static_cast<uint64_t>(-42'000'000'000)};
  failing->dispatch(*executable, kFailingKernel, {}, scalars);
  queue->submit(*failing, nullptr);
  EXPECT_TRUE(fails(run(), SW_PROGRAM_ERROR, "failed on -42000000000"));
  EXPECT_NE(matmul.result, matmul.expected);
  ASSERT_TRUE(succeeds(run()));
  EXPECT_EQ(matmul.result, matmul.expected);
}

TEST_P(Conformance, ACancelledSubmissionDoesNotRun) {
  Matmul matmul(4, 4, 4);
  DeviceBuffer memory = record(*commands, matmul);
  sw_cancellation cancellation{true};
  EXPECT_TRUE(fails(run(&cancellation), SW_CANCELLED));
  EXPECT_NE(matmul.result, matmul.expected);
}

TEST_P(Conformance, QueuesWorkAtOnce) {
  onThreads(4, [&](int thread) {
    std::unique_ptr<Queue> own = device->createQueue();
    for (int round = 0; round < 20; ++round) {
      Matmul matmul(10, 6, 3 + round, thread);
      std::unique_ptr<CommandBuffer> recorded = own->createCommandBuffer();
      DeviceBuffer memory = record(*recorded, matmul);
      ASSERT_TRUE(succeeds(own->wait(own->submit(*recorded, nullptr))));
      ASSERT_EQ(matmul.result, matmul.expected);
    }
  });
}

} // namespace
} // namespace stepwell::test
