#include "compiler/Constants/PackBytes.h"

#include <algorithm>
#include <cassert>
#include <cstring>

namespace stepwell {

template <int64_t Bytes>
static void packElements(const PackSource &source, int64_t tile, int64_t group, char *target) {
  int64_t width = std::ssize(source.wide);
  int64_t depth = std::ssize(source.depth);
  int64_t panelSize = (depth + group - 1) / group * group * tile;
  for (int64_t outer : source.outer) {
    for (int64_t first = 0; first < width; first += tile, target += panelSize * Bytes) {
      int64_t count = std::min(tile, width - first);
      for (int64_t k = 0; k < depth; ++k) {
        const char *from = source.bytes + (outer + source.depth[k]) * Bytes;
        char *to = target + (k / group * tile * group + k % group) * Bytes;
        for (int64_t w = 0; w < count; ++w)
          std::memcpy(to + w * group * Bytes, from + source.wide[first + w] * Bytes, Bytes);
      }
    }
  }
}

void packBytes(const PackSource &source, int64_t tile, int64_t group, char *target) {
  switch (source.elementBytes) {
  case 1:
    return packElements<1>(source, tile, group, target);
  case 2:
    return packElements<2>(source, tile, group, target);
  case 4:
    return packElements<4>(source, tile, group, target);
  default:
    assert(source.elementBytes == 8);
    return packElements<8>(source, tile, group, target);
  }
}

void repeatBytes(std::span<const char> pattern, std::span<char> target) {
  if (target.empty())
    return;
  std::ranges::copy(pattern, target.begin());
  for (size_t done = pattern.size(); done < target.size(); done *= 2)
    std::memcpy(&target[done], target.data(), std::min(done, target.size() - done));
}

} // namespace stepwell
