// Reads and writes elements that share bytes. No access touches a byte that holds none of its
// elements, but a write rewrites the whole of each byte that does.

#ifndef STEPWELL_COMPILER_NARROW_PACKEDARRAY_H
#define STEPWELL_COMPILER_NARROW_PACKEDARRAY_H

#include "compiler/Narrow/Bits.h"

namespace stepwell {

/// The elements from `position` on. What is read has each in the low bits of a wider integer.
class PackedArray {
public:
  /// `isAligned` says that `position` is known to start a byte.
  PackedArray(Emitter &b, Value bytes, int64_t bits, Index position, bool isAligned)
      : b(b), bytes(bytes), bits(bits), perByte(8 / bits), position(position),
        isAligned(isAligned) {}

  /// The byte that holds an element. As in a masked access, it may be before the start.
  Value findByte(Index element) const;

  Bits loadScalar() const;
  void storeScalar(Bits value) const;

  /// Extends each by its sign. Unpacking is quickest in lanes as wide as those that the elements
  /// will be extended to.
  Bits load(int64_t count, int64_t laneBits) const;
  void store(Bits values) const;

  /// The bytes that `count` elements would be if the first started a byte.
  Value loadBytes(int64_t count) const;

  /// Null `offsets` are 0, 1, 2 and so on, and a null `mask` has every lane.
  Bits gather(Value offsets, Value mask) const;
  void scatter(Bits values, Value offsets, Value mask) const;

private:
  /// Where in its byte the first element starts.
  Bits findShift() const;

  Emitter &b;
  Value bytes;
  int64_t bits;
  int64_t perByte;
  Index position;
  bool isAligned;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_NARROW_PACKEDARRAY_H
