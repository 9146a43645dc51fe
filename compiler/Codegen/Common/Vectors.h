// Short names for the vector ops that packing and microkernels are made of.

#ifndef STEPWELL_COMPILER_CODEGEN_COMMON_VECTORS_H
#define STEPWELL_COMPILER_CODEGEN_COMMON_VECTORS_H

#include "compiler/Dialect/Index.h"

namespace stepwell {

inline constexpr int64_t kCacheLineBytes = 64;

/// A position in a buffer of one dimension, counted in elements.
struct Address {
  Value buffer;
  Index offset;

  Address operator+(Index elements) const { return {buffer, offset + elements}; }
  Type getElementType() const { return cast<MemRefType>(buffer.getType()).getElementType(); }
};

Address select(Emitter &b, Condition condition, Address ifTrue, Address ifFalse);

/// Scratch of `count` elements: a worker's own inside a grid, and shared outside.
Address allocateScratch(Emitter &b, Type element, Index count);

Value loadVector(Emitter &b, Address from, int64_t count);
void storeVector(Emitter &b, Value vector, Address to);

/// Lanes from `begin` up to `end` are set.
Value createMask(Emitter &b, int64_t count, Index begin, Index end);

/// Touch only the lanes that `mask` sets, or all if it is null. Lane i is `stride` * i from the
/// address. Other lanes read as zero.
Value loadLanes(Emitter &b, Address from, int64_t count, Index stride, Value mask);
void storeLanes(Emitter &b, Value vector, Address to, Index stride, Value mask);

enum class Cache { L1, L2 };
/// The address need not be inside its buffer.
void prefetch(Emitter &b, Address address, Cache cache);

int64_t getLength(Value vector);
Value zeroOf(Emitter &b, Type type);
Value add(Emitter &b, Value x, Value y);
Value sumLanes(Emitter &b, Value vector);

/// Converts a scalar or a vector to an element type that holds all of its values.
Value widen(Emitter &b, Value value, Type element, bool isUnsigned);

/// `count` copies of a scalar, or of a vector of at most 64 bits, end to end.
Value repeat(Emitter &b, Value value, int64_t count);
Value concatenate(Emitter &b, ArrayRef<Value> vectors);
Value slice(Emitter &b, Value vector, int64_t begin, int64_t count, int64_t stride = 1);

/// For a power of two of vectors: their first elements, then their second, and so on.
Value interleave(Emitter &b, ArrayRef<Value> vectors);

/// Transposes a square of n vectors that each hold n groups of adjacent elements; n is a power
/// of 2.
Values transpose(Emitter &b, ArrayRef<Value> rows);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_COMMON_VECTORS_H
