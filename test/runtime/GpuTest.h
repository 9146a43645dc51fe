// What the tests of GPU drivers share: kernels that a test writes, and sums that it can check.

#ifndef STEPWELL_TEST_RUNTIME_GPUTEST_H
#define STEPWELL_TEST_RUNTIME_GPUTEST_H

#include "test/runtime/DeviceTest.h"

#include <deque>

namespace stepwell::test {

using Words = std::vector<uint32_t>;
inline constexpr uint32_t kAddend = 1000;
inline constexpr size_t kMebibyte = size_t{1} << 20;

inline abi::Status launchAdd(const abi::LaunchEnv &env, abi::GpuMemory *lhs, abi::GpuMemory *rhs,
                             abi::GpuMemory *sum, int64_t count) {
  const abi::LaunchBuffer buffers[] = {
      {lhs, 4 * count, 0}, {rhs, 4 * count, 0}, {sum, 4 * count, 1}};
  uint32_t words[kAddWords] = {};
  words[kAddWords - 1] = kAddend;
  return env.launch(&env, kAddShader, count, buffers, words);
}

inline Words countFrom(uint32_t first, size_t count, uint32_t step = 1) {
  Words words(count);
  for (uint32_t &word : words)
    word = std::exchange(first, first + step);
  return words;
}

class GpuTest : public DeviceTest {
protected:
  /// The device, with the fixture.
  virtual Status open() = 0;

  void dispatch(GpuKernelBody body, const std::vector<DeviceAddress> &bindings = {}) {
    const uint64_t scalars[] = {reinterpret_cast<uintptr_t>(&bodies.emplace_back(std::move(body)))};
    commands->dispatch(*executable, kRunKernelBody, bindings, scalars);
  }
  void dispatchAdd(DeviceAddress lhs, DeviceAddress rhs, DeviceAddress sum, int64_t count) {
    dispatch([count](auto &env, auto *b) { return launchAdd(env, b[0], b[1], b[2], count); },
             {lhs, rhs, sum});
  }

  /// Adds two series, and checks the sum and the word on each side of it.
  void expectSum(DeviceAddress lhs, DeviceAddress rhs, DeviceAddress sum, size_t count) {
    Words left = countFrom(1, count);
    Words right = countFrom(7, count);
    Words result(count + 2, 5);
    DeviceAddress wider{sum.buffer, sum.offset - 4};
    commands->reset();
    commands->upload(left.data(), lhs, 4 * count);
    commands->upload(right.data(), rhs, 4 * count);
    commands->upload(result.data(), wider, 4 * result.size());
    commands->barrier();
    dispatchAdd(lhs, rhs, sum, static_cast<int64_t>(count));
    commands->barrier();
    commands->download(wider, result.data(), 4 * result.size());
    ASSERT_TRUE(succeeds(run()));
    Words expected = countFrom(kAddend + 6, count + 2, 2);
    expected.front() = expected.back() = 5;
    EXPECT_TRUE(result == expected);
  }

  /// Opens the device, and uses every part of the driver once.
  Status useEverything() {
    STEPWELL_TRY(open());
    DeviceBuffer memory;
    Words words = countFrom(0, 8);
    STEPWELL_TRY(copyToDevice(*device, {reinterpret_cast<char *>(words.data()), 32}, memory));
    dispatchAdd(memory.at(0), memory.at(16), memory.at(0), 4);
    STEPWELL_TRY(run());
    STEPWELL_TRY(device->read(memory.at(0), words.data(), 16));
    EXPECT_EQ(words, Words({1004, 1006, 1008, 1010, 4, 5, 6, 7}));
    return {};
  }

  std::deque<GpuKernelBody> bodies;
};

} // namespace stepwell::test

#endif // STEPWELL_TEST_RUNTIME_GPUTEST_H
