// Moves a weight's elements into the order that a kernel reads them in. The compiler does it for
// constants, and the runtime for what is known only at load.

#ifndef STEPWELL_RUNTIME_PACKING_H
#define STEPWELL_RUNTIME_PACKING_H

#include <cstddef>
#include <cstdint>
#include <vector>

namespace stepwell {

/// The dimensions `wide` of a row-major array of `shape` are flattened to w, those in `depth` to k,
/// and the rest to o. Element (o, w, k) goes to [o][w / tile][k / group][w % tile][k % group], with
/// w and k padded by zeros to multiples of `tile` and `group`.
struct Packing {
  std::vector<int64_t> shape;
  std::vector<int64_t> wide;
  std::vector<int64_t> depth;
  /// Zero for no packing.
  int64_t tile = 0;
  int64_t group = 0;

  /// The elements of the result, padding included.
  int64_t storedElements() const;

  bool operator==(const Packing &) const = default;
};

/// `target` starts as zeros. Neither pointer need be aligned. Elements of under 8 bits fill each
/// byte from its low bits up.
void pack(const Packing &packing, size_t elementBits, const char *source, char *target);

} // namespace stepwell

#endif // STEPWELL_RUNTIME_PACKING_H
