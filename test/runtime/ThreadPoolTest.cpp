// The thread pool.

#include "runtime/ThreadPool.h"
#include "test/runtime/Support.h"

#include <cstring>
#include <numeric>

namespace stepwell::test {
namespace {

class Pool : public testing::Test {
protected:
  static constexpr int64_t kThreads = 4;

  abi::Status run(int64_t count, const WorkgroupBody &body, size_t scratchBytes = 64) {
    std::vector<char> scratch(scratchBytes);
    return pool.run({runWorkgroupBody, nullptr, &body, count, scratchBytes}, scratch.data());
  }

  /// A grid that no thread leaves until all of them are in it, and `last` has been called.
  abi::Status gather(const std::function<void(int64_t worker)> &last) {
    std::atomic<int64_t> arrived = 0;
    return run(kThreads, [&](int64_t, int64_t worker, void *) {
      ++arrived;
      bool met = eventually([&] { return arrived == kThreads; });
      last(worker);
      return met ? 0 : 1;
    });
  }

  bool helpersFallAsleep() {
    return eventually([&] { return pool.sleepingHelpers() == kThreads - 1; });
  }

  std::shared_ptr<Allocator> allocator = std::make_shared<Allocator>(1 << 20);
  ScratchSource scratchSource{*allocator};
  ThreadPool pool{kThreads, scratchSource};
};

// Nothing here is atomic: ThreadSanitizer reports it if the pool orders too little.
TEST_F(Pool, EachIndexRunsOnceWithAWorkerAndScratchOfItsOwn) {
  onThreads(6, [&](int) {
    for (int round = 0; round < 300; ++round) {
      std::vector<int> runs(round % 40);
      std::vector<size_t> taken(kThreads);
      ASSERT_EQ(run(std::ssize(runs),
                    [&](int64_t index, int64_t worker, void *scratch) {
                      std::memset(scratch, 0, 64);
                      ++runs.at(index);
                      if (index == 5)
                        std::this_thread::yield();
                      ++taken.at(worker);
                      return 0;
                    }),
                0);
      ASSERT_EQ(runs, std::vector(runs.size(), 1));
      ASSERT_EQ(std::reduce(taken.begin(), taken.end()), runs.size());
    }
  });
}

TEST_F(Pool, IdleHelpersSleepAndWakeForWork) {
  for (int round = 0; round < 3; ++round) {
    ASSERT_TRUE(helpersFallAsleep());
    ASSERT_EQ(gather([](int64_t) {}), 0);
  }
}

TEST_F(Pool, ASingleWorkgroupRunsOnTheCaller) {
  std::thread::id runner;
  ASSERT_EQ(run(1, [&](auto...) { return runner = std::this_thread::get_id(), 0; }), 0);
  EXPECT_EQ(runner, std::this_thread::get_id());
}

TEST_F(Pool, TheCallerWaitsForASlowHelper) {
  std::atomic<int> finished = 0;
  auto dawdle = [&](int64_t worker) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5 * worker));
    ++finished;
  };
  ASSERT_EQ(gather(dawdle), 0);
  EXPECT_EQ(finished, kThreads);
}

TEST_F(Pool, AGridFinishesWhileEveryHelperIsBusyWithAnother) {
  std::atomic<int> inner = 0;
  auto holdHelpers = [&](int64_t worker) {
    if (worker == 0)
      onThreads(1, [&](int) { EXPECT_EQ(run(50, [&](auto...) { return ++inner, 0; }), 0); });
    EXPECT_TRUE(eventually([&] { return inner == 50; }));
  };
  EXPECT_EQ(gather(holdHelpers), 0);
}

TEST_F(Pool, AGridFinishesWhenHelpersHaveNoMemoryForScratch) {
  int runs = 0;
  auto slowly = [&](int64_t, int64_t worker, void *) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
    ++runs;
    return static_cast<abi::Status>(worker);
  };
  EXPECT_EQ(run(20, slowly, 2 << 20), 0);
  EXPECT_EQ(runs, 20);
}

TEST_F(Pool, AFailureEndsTheGrid) {
  EXPECT_EQ(run(INT64_MAX, [](int64_t index, auto...) { return index == 1000 ? 7 : 0; }), 7);
  EXPECT_EQ(gather([](int64_t) {}), 0);
}

} // namespace
} // namespace stepwell::test
