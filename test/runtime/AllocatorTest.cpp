// The caching allocator, and the scratch that is cut from it.

#include "runtime/Allocator.h"
#include "runtime/Scratch.h"
#include "test/runtime/Support.h"

#include <cstring>
#include <random>

namespace stepwell::test {
namespace {

constexpr size_t kMiB = 1 << 20;

class Allocation : public testing::Test {
protected:
  Memory allocate(size_t bytes) {
    Memory memory;
    EXPECT_TRUE(succeeds(allocator->allocate(bytes, memory)));
    return memory;
  }

  std::shared_ptr<Allocator> allocator = std::make_shared<Allocator>(1024 * kMiB);
};

TEST_F(Allocation, EverySizeIsAlignedAndWastesLittle) {
  for (size_t bytes = 0; bytes < 40 * kMiB; bytes += 1 + bytes / 23) {
    allocator = std::make_shared<Allocator>(1024 * kMiB);
    auto address = reinterpret_cast<uintptr_t>(allocate(bytes)->data());
    ASSERT_NE(address, 0U);
    ASSERT_EQ(address % (bytes < kHugePageBytes ? kBufferAlignment : kHugePageBytes), 0U);
    ASSERT_GE(allocator->bytesCached(), bytes);
    ASSERT_LE(allocator->bytesCached(), bytes + bytes / 8 + kBufferAlignment);
  }
}

TEST_F(Allocation, LargeBuffersAskForHugePages) {
  if (!std::filesystem::exists("/sys/kernel/mm/transparent_hugepage"))
    GTEST_SKIP() << "this kernel has no transparent huge pages";
  Memory memory = allocate(5 * kMiB);
  std::ostringstream start;
  start << '\n' << std::hex << reinterpret_cast<uintptr_t>(memory->data()) << '-';
  std::string maps = readFile("/proc/self/smaps");
  size_t flags = maps.find("VmFlags:", maps.find(start.str()));
  ASSERT_NE(flags, std::string::npos);
  EXPECT_LT(maps.find(" hg", flags), maps.find('\n', flags));
}

TEST_F(Allocation, ReleasedMemoryIsUsedAgainIfItFits) {
  std::byte *first = allocate(4 * kMiB)->data();
  EXPECT_EQ(allocate(4 * kMiB - 5000)->data(), first);
  EXPECT_NE(allocate(2 * kMiB)->data(), first);
  EXPECT_EQ(allocator->bytesInUse(), 0U);
}

TEST_F(Allocation, TheCacheIsBoundedAndKeepsWhatIsInSteadyUse) {
  allocate(kMiB)->data()[9] = std::byte{77};
  for (size_t bytes = 4 * kMiB; bytes < 30 * kMiB; bytes += kMiB) {
    allocate(bytes);
    ASSERT_LE(allocator->bytesCached(), Allocator::kCacheFloorBytes);
    ASSERT_EQ(allocate(kMiB)->data()[9], std::byte{77});
  }
  allocate(500 * kMiB);
  EXPECT_LE(allocator->bytesCached(), 128 * kMiB);
}

TEST_F(Allocation, TheLimitCountsWhatIsInUseAndNotWhatIsCached) {
  allocate(100 * kMiB);
  Memory most = allocate(1000 * kMiB);
  EXPECT_EQ(allocator->bytesCached(), 0U);
  Memory more;
  EXPECT_TRUE(fails(allocator->allocate(25 * kMiB, more), SW_OUT_OF_MEMORY,
                    "26214400 bytes: this process may use 1073741824, and 1048576000 are taken"));
}

TEST_F(Allocation, ARefusalByTheSystemIsAnError) {
  allocator = std::make_shared<Allocator>(INT64_MAX);
  Memory memory;
  EXPECT_TRUE(fails(allocator->allocate(INT64_MAX, memory), SW_OUT_OF_MEMORY, "the system"));
  EXPECT_EQ(allocator->bytesInUse(), 0U);
}

TEST_F(Allocation, PiecesOfScratchShareHugePages) {
  ScratchSource source(*allocator);
  std::vector<Scratch> pieces(10);
  onThreads(10, [&](int thread) {
    ASSERT_TRUE(succeeds(pieces[thread].reserve(source, 400001)));
    std::memset(pieces[thread].data(), thread, 400001);
  });
  EXPECT_EQ(allocator->bytesInUse(), 2 * kHugePageBytes);
  for (int thread = 0; thread < 10; ++thread)
    EXPECT_EQ(std::count(pieces[thread].data(), pieces[thread].data() + 400001, std::byte(thread)),
              400001);
  pieces.resize(1);
  ASSERT_TRUE(succeeds(pieces[0].reserve(source, 100 * kMiB)));
  pieces[0].trim(source);
  EXPECT_EQ(allocator->bytesInUse(), 0U);
}

TEST_F(Allocation, ThreadsNeverShareABlock) {
  onThreads(4, [&](int thread) {
    std::mt19937 random(thread);
    Memory held[8];
    for (int round = 0; round < 2000; ++round) {
      Memory &memory = held[random() % 8];
      if (memory)
        ASSERT_EQ(memory->data()[memory->size() - 1], static_cast<std::byte>(thread));
      memory = allocate(1 + random() % 5000);
      std::memset(memory->data(), thread, memory->size());
    }
  });
  EXPECT_EQ(allocator->bytesInUse(), 0U);
}

} // namespace
} // namespace stepwell::test
