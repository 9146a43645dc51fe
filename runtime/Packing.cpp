// Packs by tables of offsets, so that one loop serves every rank and order of dimensions.

#include "runtime/Packing.h"

#include <algorithm>
#include <cassert>
#include <cstring>

namespace stepwell {
namespace {

using Numbers = std::vector<int64_t>;

int64_t padded(int64_t size, int64_t multiple) {
  return (size + multiple - 1) / multiple * multiple;
}

Numbers outerOf(const Packing &packing) {
  Numbers outer;
  for (int64_t dimension = 0; dimension < std::ssize(packing.shape); ++dimension)
    if (std::ranges::count(packing.wide, dimension) +
            std::ranges::count(packing.depth, dimension) ==
        0)
      outer.push_back(dimension);
  return outer;
}

/// The offset in the source of each position of these dimensions, in row-major order.
Numbers listOffsets(const Numbers &shape, const Numbers &dimensions) {
  Numbers offsets = {0};
  for (int64_t dimension : dimensions) {
    int64_t stride = 1;
    for (int64_t inner = dimension + 1; inner < std::ssize(shape); ++inner)
      stride *= shape[inner];
    Numbers longer;
    for (int64_t offset : offsets)
      for (int64_t i = 0; i < shape[dimension]; ++i)
        longer.push_back(offset + i * stride);
    offsets = std::move(longer);
  }
  return offsets;
}

template <int64_t Bits>
void moveElement(const char *source, size_t from, char *target, size_t to) {
  if constexpr (Bits >= 8) {
    std::memcpy(target + to * (Bits / 8), source + from * (Bits / 8), Bits / 8);
  } else {
    unsigned bits = static_cast<uint8_t>(source[from * Bits / 8]) >> (from * Bits % 8);
    reinterpret_cast<uint8_t *>(target)[to * Bits / 8] |= (bits & ((1 << Bits) - 1))
                                                          << (to * Bits % 8);
  }
}

template <int64_t Bits>
void packElements(const Packing &packing, const char *source, char *target) {
  // A square this small stays in L1 whichever way the source runs, and has too few rows to
  // collide there when they are a power of two apart.
  constexpr int64_t kSide = 8;
  const int64_t tile = packing.tile;
  const int64_t group = packing.group;
  Numbers wide = listOffsets(packing.shape, packing.wide);
  Numbers depth = listOffsets(packing.shape, packing.depth);
  Numbers rows(depth.size());
  for (int64_t k = 0; k < std::ssize(depth); ++k)
    rows[k] = k / group * tile * group + k % group;

  int64_t panel = 0;
  for (int64_t outer : listOffsets(packing.shape, outerOf(packing))) {
    for (int64_t first = 0; first < std::ssize(wide); first += tile) {
      int64_t width = std::min(tile, std::ssize(wide) - first);
      for (int64_t begin = 0; begin < std::ssize(depth); begin += kSide) {
        int64_t end = std::min(begin + kSide, std::ssize(depth));
        for (int64_t w = 0; w < width; ++w) {
          int64_t from = outer + wide[first + w];
          for (int64_t k = begin; k < end; ++k)
            moveElement<Bits>(source, from + depth[k], target, panel + w * group + rows[k]);
        }
      }
      panel += padded(std::ssize(depth), group) * tile;
    }
  }
}

} // namespace

int64_t Packing::storedElements() const {
  auto sizeOf = [&](const Numbers &dimensions) {
    int64_t size = 1;
    for (int64_t dimension : dimensions)
      size *= shape[dimension];
    return size;
  };
  return sizeOf(outerOf(*this)) * padded(sizeOf(wide), tile) * padded(sizeOf(depth), group);
}

void pack(const Packing &packing, size_t elementBits, const char *source, char *target) {
  auto packIf = [&]<size_t... Bits>(std::index_sequence<Bits...>) {
    return ((elementBits == Bits && (packElements<Bits>(packing, source, target), true)) || ...);
  };
  [[maybe_unused]] bool isKnown = packIf(std::index_sequence<1, 2, 4, 8, 16, 32, 64, 128>());
  assert(isKnown);
}

} // namespace stepwell
