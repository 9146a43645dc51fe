// The bytes of a memref, for instructions that move them whatever its elements are.

#ifndef STEPWELL_SIMULATOR_GPU_BYTES_H
#define STEPWELL_SIMULATOR_GPU_BYTES_H

#include "simulator/Interpreter/Array.h"

namespace stepwell::sim {

/// Some bytes, and which of their bits are undefined.
struct ByteRun {
  /// `count` bits, up to 64, from `first` on. They must not cross a multiple of 64.
  Cell getBits(int64_t first, int64_t count) const;
  /// Takes whole bytes only.
  void setBits(int64_t first, int64_t count, Cell value) const;
  void copyTo(const ByteRun &target, int64_t count) const;
  void clear(int64_t count) const;
  ByteRun operator+(int64_t count) const { return {bytes + count, undefined + count}; }

  uint8_t *bytes;
  uint8_t *undefined;
};

/// Places count bytes from the start of the buffer, which is aligned to everything.
class Bytes {
public:
  explicit Bytes(const Array &memref);

  /// The place of the element at `position`, as `Array::locate` gives it.
  int64_t locate(int64_t position) const;
  /// Each is one access. It throws if that leaves the memref, or is not aligned.
  ByteRun read(int64_t place, int64_t count, int64_t alignment = 1) const {
    return access(place, count, alignment, /*isWrite=*/false);
  }
  ByteRun write(int64_t place, int64_t count, int64_t alignment = 1) const {
    return access(place, count, alignment, /*isWrite=*/true);
  }
  /// The same checks, for a look that is no access of the program's.
  ByteRun peek(int64_t place, int64_t count, int64_t alignment) const;

  /// The places from the memref's first element to the end of its last.
  int64_t first = 0;
  int64_t end = 0;

private:
  ByteRun access(int64_t place, int64_t count, int64_t alignment, bool isWrite) const;

  Array whole;
  int64_t origin;
  int64_t elementBits;
};

/// Throws unless `place` is a multiple of `alignment`.
void requireAligned(int64_t place, int64_t alignment);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_GPU_BYTES_H
