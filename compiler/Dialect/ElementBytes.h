// Moves a constant's elements from the way MLIR holds them to the way they lie in memory.

#ifndef STEPWELL_COMPILER_DIALECT_ELEMENTBYTES_H
#define STEPWELL_COMPILER_DIALECT_ELEMENTBYTES_H

#include <cstdint>

namespace stepwell {

struct StoredElements {
  const char *bytes;
  /// The bits that mean something in each, and those from one to the next: none, for a splat.
  int64_t bits;
  int64_t stride;
};

/// Writes `count` elements, `stride` bits apart. Every other bit of their bytes becomes zero.
void copyElements(StoredElements source, int64_t count, int64_t stride, char *target);

} // namespace stepwell

#endif // STEPWELL_COMPILER_DIALECT_ELEMENTBYTES_H
