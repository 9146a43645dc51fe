// Places one buffer after another in the tightest gap that is free for its whole life. A tree over
// time finds the gaps without looking at each earlier buffer.

#include "runtime/ArenaPlan.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace stepwell {
namespace {

struct Range {
  int64_t begin;
  int64_t end;
};

/// Sorted, and none touches another.
using Ranges = std::vector<Range>;

void add(Ranges &ranges, Range range) {
  auto first = std::ranges::lower_bound(ranges, range.begin, {}, &Range::end);
  auto last = std::ranges::upper_bound(ranges, range.end, {}, &Range::begin);
  if (first == last) {
    ranges.insert(first, range);
    return;
  }
  *first = {std::min(range.begin, first->begin), std::max(range.end, (last - 1)->end)};
  ranges.erase(first + 1, last);
}

/// Which bytes are taken at which of some moments.
class Occupancy {
public:
  explicit Occupancy(int64_t moments) : moments(moments), nodes(2 * moments) {}

  int64_t place(Range life, int64_t bytes) {
    taken.clear();
    int64_t top = 0;
    size_t count = 0;
    visit(life, 0, {0, moments}, [&](Node &node, bool isInside) {
      const Ranges &ranges = isInside ? node.sometimes : node.always;
      if (!ranges.empty())
        top = std::max(top, ranges.back().end);
      if (count += ranges.size(); count <= kMostRanges)
        taken.insert(taken.end(), ranges.begin(), ranges.end());
    });
    int64_t offset = count <= kMostRanges ? findGap(bytes) : top;
    visit(life, 0, {0, moments}, [&](Node &node, bool isInside) {
      add(node.sometimes, {offset, offset + bytes});
      if (isInside)
        add(node.always, {offset, offset + bytes});
    });
    return offset;
  }

private:
  /// Bounds the time for one buffer. Among more pieces than this, it goes on top of them all.
  static constexpr size_t kMostRanges = 1024;

  /// The bytes that are taken during all of a span of moments, and during any of it.
  struct Node {
    Ranges always;
    Ranges sometimes;
  };

  /// Visits the largest spans that lie inside `life`, and those above them.
  template <typename Visitor>
  void visit(Range life, size_t node, Range span, const Visitor &visitor) {
    if (life.end <= span.begin || span.end <= life.begin)
      return;
    bool isInside = life.begin <= span.begin && span.end <= life.end;
    visitor(nodes[node], isInside);
    if (isInside)
      return;
    int64_t middle = std::midpoint(span.begin, span.end);
    visit(life, node + 1, {span.begin, middle}, visitor);
    visit(life, node + 2 * (middle - span.begin), {middle, span.end}, visitor);
  }

  int64_t findGap(int64_t bytes) {
    std::ranges::sort(taken, {}, &Range::begin);
    std::optional<Range> best;
    int64_t top = 0;
    for (Range range : taken) {
      int64_t gap = range.begin - top;
      if (gap >= bytes && (!best || gap < best->end - best->begin))
        best = {top, range.begin};
      top = std::max(top, range.end);
    }
    return best ? best->begin : top;
  }

  int64_t moments;
  std::vector<Node> nodes;
  Ranges taken;
};

} // namespace

std::optional<ArenaPlan> planArena(std::span<const ArenaItem> given) {
  // Two lives that meet share a birth, so only births need be moments.
  std::vector<int64_t> births;
  for (const ArenaItem &item : given)
    births.push_back(item.birth);
  std::ranges::sort(births);
  auto moment = [&](int64_t time) {
    return std::ranges::lower_bound(births, time) - births.begin();
  };

  std::vector<ArenaItem> items;
  std::vector<int64_t> live(given.size() + 1);
  int64_t sum = 0;
  for (const ArenaItem &item : given) {
    if (item.bytes > INT64_MAX - kArenaAlignment - sum)
      return std::nullopt;
    int64_t bytes = (item.bytes + kArenaAlignment - 1) / kArenaAlignment * kArenaAlignment;
    sum += bytes;
    items.push_back({bytes, moment(item.birth), moment(item.death)});
    live[items.back().birth] += bytes;
    live[items.back().death] -= bytes;
  }
  std::inclusive_scan(live.begin(), live.end(), live.begin());
  int64_t liveBytes = std::ranges::max(live);

  // No one order is best for all programs.
  using Priority = double (*)(const ArenaItem &);
  constexpr Priority kPriorities[] = {
      [](const ArenaItem &item) -> double { return item.bytes; },
      [](const ArenaItem &item) -> double { return item.death - item.birth; },
      [](const ArenaItem &item) {
        return static_cast<double>(item.bytes) * (item.death - item.birth);
      },
      [](const ArenaItem &item) -> double { return -item.birth; },
  };
  std::optional<ArenaPlan> best;
  std::vector<size_t> order(items.size());
  std::iota(order.begin(), order.end(), 0);
  for (Priority priority : kPriorities) {
    std::ranges::sort(
        order, {}, [&](size_t i) { return std::tuple(-priority(items[i]), -items[i].bytes, i); });
    Occupancy occupancy(std::ssize(items));
    ArenaPlan plan{std::vector<int64_t>(items.size()), 0, liveBytes};
    for (size_t i : order) {
      if (items[i].bytes > 0)
        plan.offsets[i] = occupancy.place({items[i].birth, items[i].death}, items[i].bytes);
      plan.bytes = std::max(plan.bytes, plan.offsets[i] + items[i].bytes);
    }
    if (!best || plan.bytes < best->bytes)
      best = std::move(plan);
    if (best->bytes - liveBytes <= liveBytes / 50)
      break;
  }
  return best;
}

} // namespace stepwell
