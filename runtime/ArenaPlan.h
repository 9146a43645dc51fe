// Packs buffers whose lives are known into one allocation. The compiler does it for static sizes,
// and the runtime for dynamic ones.

#ifndef STEPWELL_RUNTIME_ARENAPLAN_H
#define STEPWELL_RUNTIME_ARENAPLAN_H

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace stepwell {

/// A cache line, and the widest vector.
inline constexpr int64_t kArenaAlignment = 64;

/// It lives from `birth` until just before `death`, which is later.
struct ArenaItem {
  bool operator==(const ArenaItem &) const = default;

  int64_t bytes = 0;
  int64_t birth = 0;
  int64_t death = 0;
};

struct ArenaPlan {
  std::vector<int64_t> offsets;
  int64_t bytes = 0;
  /// The most that is live at once, which no plan can beat.
  int64_t liveBytes = 0;
};

/// Takes O(n log n) time. Empty if the sum of the sizes overflows.
std::optional<ArenaPlan> planArena(std::span<const ArenaItem> items);

} // namespace stepwell

#endif // STEPWELL_RUNTIME_ARENAPLAN_H
