// The conformance suite: what runtime/Driver.h promises, on every device that this machine has.
// A new driver adds the fixture's kernels, built for its device, to `variantFor`.

#include "runtime/Driver.h"
#include "test/runtime/Support.h"

#include <random>

namespace stepwell::test {
namespace {

std::optional<ModuleVariant> variantFor(std::string_view deviceKind) {
  return deviceKind == "cpu" ? std::optional(fixtureVariant()) : std::nullopt;
}

std::vector<std::string> deviceNames() {
  std::vector<std::string> names;
  while (const sw_device_info *device = deviceAt(names.size()))
    names.emplace_back(device->name);
  return names;
}

std::string randomBytes(size_t count) {
  std::mt19937 random(count);
  std::string bytes(count, '\0');
  for (char &byte : bytes)
    byte = static_cast<char>(random());
  return bytes;
}

class Conformance : public testing::TestWithParam<std::string> {
protected:
  void SetUp() override {
    ASSERT_TRUE(succeeds(openDevice(GetParam(), {sizeof(sw_device_options), 2}, device)));
    std::optional<ModuleVariant> variant = variantFor(device->kind());
    ASSERT_TRUE(variant) << "the fixture has no kernels for this driver";
    ASSERT_TRUE(succeeds(hostCode.load(variant->object)));
    ASSERT_TRUE(succeeds(device->load(*variant, hostCode, executable)));
    queue = device->createQueue();
    commands = queue->createCommandBuffer();
  }

  DeviceBuffer allocate(size_t bytes) {
    DeviceBuffer buffer;
    EXPECT_TRUE(succeeds(device->allocate(bytes, buffer)));
    return buffer;
  }

  /// Records the whole of `matmul`, with its three matrices in one buffer.
  DeviceBuffer record(CommandBuffer &into, Matmul &matmul) {
    size_t rhsOffset = roundUp(matmul.inputs[0].size, 256);
    size_t resultOffset = rhsOffset + roundUp(matmul.inputs[1].size, 256);
    DeviceBuffer memory = allocate(resultOffset + matmul.output.capacity);
    std::vector bindings{memory.at(0), memory.at(rhsOffset), memory.at(resultOffset)};
    std::vector<uint64_t> sizes;
    for (int64_t size : {matmul.lhsShape[0], matmul.rhsShape[1], matmul.lhsShape[1]})
      sizes.push_back(size);
    for (int index = 0; index < 2; ++index)
      into.upload(matmul.inputs[index].data, bindings[index], matmul.inputs[index].size);
    into.barrier();
    into.dispatch(*executable, kMatmulKernel, bindings, sizes);
    into.barrier();
    into.download(bindings[2], matmul.result.data(), matmul.output.capacity);
    return memory;
  }

  Status run(const sw_cancellation *cancellation = nullptr) {
    return queue->wait(queue->submit(*commands, cancellation));
  }

  SharedObject hostCode;
  std::unique_ptr<Device> device;
  std::unique_ptr<Executable> executable;
  std::unique_ptr<Queue> queue;
  std::unique_ptr<CommandBuffer> commands;
};

INSTANTIATE_TEST_SUITE_P(Drivers, Conformance, testing::ValuesIn(deviceNames()),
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
  const uint64_t scalars[] = {42};
  failing->dispatch(*executable, kFailingKernel, {}, scalars);
  queue->submit(*failing, nullptr);
  EXPECT_TRUE(fails(run(), SW_PROGRAM_ERROR, "failed on 42"));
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
