// How memrefs begin and end: they are laid out as their types say, and freed once.

#ifndef STEPWELL_SIMULATOR_OPS_MEMREFLAYOUT_H
#define STEPWELL_SIMULATOR_OPS_MEMREFLAYOUT_H

#include "simulator/Interpreter/Array.h"

namespace stepwell::sim {

/// The offset and the strides of a type, any of which may be dynamic. An unranked type has none,
/// and neither has a layout such as a tiled one: only its indices can tell it from a dense one.
struct MemRefLayout {
  explicit MemRefLayout(Type memrefType);

  /// Undefined elements in a new buffer. Dynamic strides become those that leave no gap.
  Array allocate(ArrayRef<int64_t> sizes) const;
  /// A copy of `array` in a new buffer.
  Array clone(const Array &array) const;
  /// Whether `array` has the static offset and strides. Those that reach no element do not count.
  bool describes(const Array &array) const;

  BaseMemRefType type;
  Element element;
  bool isStrided = false;
  int64_t offset = 0;
  SmallVector<int64_t> strides;
  /// For a packed layout, the elements that it stores, padding included.
  std::optional<int64_t> packedCount;
};

/// One more than the highest position that a view reaches. Throws if no memory is so large.
int64_t getReach(int64_t offset, ArrayRef<int64_t> sizes, ArrayRef<int64_t> strides);

/// Copies the `count` elements that a packed layout stores.
void copyPacked(const Array &from, const Array &to, int64_t count);

bool isInWorkgroupMemory(BaseMemRefType type);
/// Frees the buffer that `array` views. Throws unless it is on the heap and still lives.
void deallocate(const Array &array, Operation *op);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_OPS_MEMREFLAYOUT_H
