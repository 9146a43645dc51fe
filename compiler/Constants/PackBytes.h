// Moves a constant's bytes into the layout of `#sw.packed`. Apart from MLIR so that it can be
// optimised: weights run to gigabytes.

#ifndef STEPWELL_COMPILER_CONSTANTS_PACKBYTES_H
#define STEPWELL_COMPILER_CONSTANTS_PACKBYTES_H

#include <cstdint>
#include <span>

namespace stepwell {

/// Element (o, w, k) of the source is at `outer[o] + wide[w] + depth[k]`, counted in elements.
struct PackSource {
  const char *bytes;
  int64_t elementBytes;
  std::span<const int64_t> outer;
  std::span<const int64_t> wide;
  std::span<const int64_t> depth;
};

/// Leaves the padding of `target` as it is.
void packBytes(const PackSource &source, int64_t tile, int64_t group, char *target);

/// Fills `target`, whose size is a multiple of the pattern's.
void repeatBytes(std::span<const char> pattern, std::span<char> target);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CONSTANTS_PACKBYTES_H
