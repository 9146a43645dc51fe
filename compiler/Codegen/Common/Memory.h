// Loads and stores at a coordinate, each in the cheapest form that what is known of it allows, and
// the masks that go with them.

#ifndef STEPWELL_COMPILER_CODEGEN_COMMON_MEMORY_H
#define STEPWELL_COMPILER_CODEGEN_COMMON_MEMORY_H

#include "compiler/Codegen/Common/Evaluator.h"

namespace stepwell {

/// The `count` elements of a buffer, in one dimension.
Address viewFlat(Emitter &b, Value buffer, Index count);

/// A scalar if `offset` is uniform.
Value loadAt(CoordinateMath &math, Emitter &b, Address base, const Coordinate &offset, Lanes lanes);
void storeAt(CoordinateMath &math, Emitter &b, Value value, Address base, const Coordinate &offset,
             Lanes lanes);

/// Into the buffer of its result.
void storeInsertion(Emitter &b, tensor::InsertOp insert);

/// As `storeAt`, but it goes past the caches if `isLarge`. That spares reading them
/// first.
void streamAt(CoordinateMath &math, Emitter &b, Value value, Address base, const Coordinate &offset,
              Lanes lanes, Condition isLarge);

/// Whether 0 <= `index` < `limit`.
Condition isBelow(Emitter &b, Index index, Index limit);
/// The same for each lane. Null if that is known of all.
Value maskBelow(CoordinateMath &math, Emitter &b, const Coordinate &index, Index limit,
                int64_t lanes);

/// The lanes of `inner` that `outer` sets. Either may be null, for all. Others of `inner` may be
/// poison.
Value intersect(Emitter &b, Value outer, Value inner);
Condition isAnySet(Emitter &b, Value mask);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_COMMON_MEMORY_H
