// The element types that programs may use, and what they take in memory.

#ifndef STEPWELL_COMPILER_DIALECT_ELEMENTTYPES_H
#define STEPWELL_COMPILER_DIALECT_ELEMENTTYPES_H

#include "compiler/Dialect/Sw.h"
#include "stepwell/runtime.h"

namespace stepwell {

/// `SW_TYPE_NONE` for a type that the runtime has no name for.
sw_element_type getRuntimeType(Type type);

inline bool isSupportedElementType(Type type) { return getRuntimeType(type) != SW_TYPE_NONE; }

/// The bytes of one element of a supported type.
int64_t getElementBytes(Type type);

/// The bytes of an array of static shape, padding included. Empty if that overflows.
std::optional<int64_t> getStaticBytes(ShapedType type);

} // namespace stepwell

#endif // STEPWELL_COMPILER_DIALECT_ELEMENTTYPES_H
