// AMD's buffer accesses. Out of range, they load zeros and store nothing. The range is one count of
// bytes for the whole buffer, so an index may run off its row.

#ifndef STEPWELL_SIMULATOR_GPU_BUFFERRANGE_H
#define STEPWELL_SIMULATOR_GPU_BUFFERRANGE_H

#include "simulator/Interpreter/Machine.h"

namespace stepwell::sim {

/// Whether this is a memref that `amdgpu.fat_raw_buffer_cast` gives.
bool isFatBuffer(Type type);

struct BufferRange {
  /// That of a fat buffer. All its views keep its buffer and its origin, and so find it.
  static BufferRange &of(Machine &machine, const Array &fat);

  /// As those of `Array`. `scalarOffset` is a part of `position` that some chips do not check.
  void read(Machine &machine, const Array &array, int64_t position, int64_t step, int64_t count,
            Cell *to, int64_t scalarOffset = 0) const;
  void write(const Array &array, int64_t position, int64_t step, int64_t count, const Cell *from,
             int64_t scalarOffset = 0) const;

  /// From the array's origin on. Without it, nothing is out of range.
  std::optional<int64_t> bytes;
  /// Whether each word of an access is in or out of range by itself, as on CDNA. MLIR does not
  /// promise that, but its own lowering of masked loads through fat pointers counts on it.
  bool checksEachWord = false;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_GPU_BUFFERRANGE_H
