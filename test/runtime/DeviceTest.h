// What the tests of drivers share: a device with the fixture's kernels, and a queue.

#ifndef STEPWELL_TEST_RUNTIME_DEVICETEST_H
#define STEPWELL_TEST_RUNTIME_DEVICETEST_H

#include "runtime/Driver.h"
#include "test/runtime/ComputeStandIn.h"
#include "test/runtime/StandIn.h"
#include "test/runtime/Support.h"

namespace stepwell::test {

class DeviceTest : public testing::Test {
protected:
  /// Once `device` is open.
  Status loadFixture() {
    ModuleVariant variant = fixtureVariant(device->kind());
    STEPWELL_TRY(hostCode.emplace().load(variant.object));
    STEPWELL_TRY(device->load(variant, *hostCode, executable));
    queue = device->createQueue();
    commands = queue->createCommandBuffer();
    return {};
  }

  void close() {
    commands.reset();
    queue.reset();
    executable.reset();
    device.reset();
  }

  void TearDown() override {
    close();
    if (standIn)
      EXPECT_EQ(standIn->findLeaks(), std::vector<std::string>());
    if (computeStandIn)
      EXPECT_EQ(computeStandIn->findFaults(), std::vector<std::string>());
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

  std::optional<StandIn> standIn;
  std::optional<ComputeStandIn> computeStandIn;
  std::optional<SharedObject> hostCode;
  std::unique_ptr<Device> device;
  std::unique_ptr<Executable> executable;
  std::unique_ptr<Queue> queue;
  std::unique_ptr<CommandBuffer> commands;
};

} // namespace stepwell::test

#endif // STEPWELL_TEST_RUNTIME_DEVICETEST_H
