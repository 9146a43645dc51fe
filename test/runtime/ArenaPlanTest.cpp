// The planner of arenas, against a check of every pair.

#include "runtime/ArenaPlan.h"

#include <gtest/gtest.h>

#include <random>

namespace stepwell {
namespace {

ArenaPlan planAndCheck(const std::vector<ArenaItem> &items) {
  ArenaPlan plan = *planArena(items);
  int64_t mostLive = 0;
  int64_t overlaps = 0;
  for (size_t i = 0; i < items.size(); ++i) {
    EXPECT_EQ(plan.offsets[i] % kArenaAlignment, 0);
    EXPECT_LE(plan.offsets[i] + items[i].bytes, plan.bytes);
    int64_t live = 0;
    for (size_t j = 0; j < items.size(); ++j) {
      if (items[j].birth > items[i].birth || items[j].death <= items[i].birth)
        continue;
      live += (items[j].bytes + 63) / 64 * 64;
      overlaps += i != j &&
                  std::max(plan.offsets[i], plan.offsets[j]) <
                      std::min(plan.offsets[i] + items[i].bytes, plan.offsets[j] + items[j].bytes);
    }
    mostLive = std::max(mostLive, live);
  }
  EXPECT_EQ(overlaps, 0);
  EXPECT_EQ(plan.liveBytes, mostLive);
  return plan;
}

std::vector<ArenaItem> randomItems(std::mt19937 &random, int64_t count, int64_t longestLife) {
  std::vector<ArenaItem> items(count);
  for (ArenaItem &item : items) {
    item.bytes = random() % 5000 * (random() % 4);
    item.birth = random() % count;
    item.death = item.birth + 1 + random() % longestLife;
  }
  return items;
}

TEST(ArenaPlan, BuffersThatMeetNeverOverlap) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
  for (int64_t round = 0; round < 200; ++round)
    planAndCheck(randomItems(random, round % 60, 1 + round % 23));
  // Too many pieces to search for a gap.
  planAndCheck(randomItems(random, 4000, 4000));
}

TEST(ArenaPlan, ATransformerIsPackedTightlyAtAnyLength) {
  for (int64_t tokens : {1, 7, 128, 256, 300, 512, 4096}) {
    int64_t row = tokens * 768 * 4;
    int64_t scores = 12 * tokens * tokens * 4;
    // Each step of a layer: the bytes that it makes, and how many steps later they are last read.
    const std::pair<int64_t, int64_t> layer[] = {{row, 3},    {row, 3},     {row, 2}, {row, 3},
                                                 {scores, 1}, {scores, 1},  {row, 1}, {row, 3},
                                                 {row, 1},    {4 * row, 1}, {row, 8}};
    std::vector<ArenaItem> items;
    for (int64_t step = 0; step < 12 * std::ssize(layer); ++step) {
      auto [bytes, later] = layer[step % std::size(layer)];
      items.push_back({bytes, step, step + later + 1});
    }
    ArenaPlan plan = planAndCheck(items);
    EXPECT_LE(plan.bytes, plan.liveBytes * 11 / 10) << tokens << " tokens";
  }
}

TEST(ArenaPlan, OverflowIsRefused) {
  EXPECT_FALSE(planArena(std::vector<ArenaItem>{{INT64_MAX, 0, 1}}));
  EXPECT_FALSE(planArena(std::vector<ArenaItem>(2, {INT64_MAX / 2, 0, 1})));
}

} // namespace
} // namespace stepwell
