// The types that a program may use, which both gates of input check.

#ifndef STEPWELL_COMPILER_INPUT_TYPES_H
#define STEPWELL_COMPILER_INPUT_TYPES_H

#include "compiler/Dialect/Sw.h"

namespace stepwell {

/// Reports that the elements of `type` are not supported, and lists those that are.
LogicalResult refuseType(Operation *op, Type type);

/// Whether it has IREE's encoding that gives an i1 one bit.
bool hasPackedStorage(RankedTensorType type);

/// Reports, at `op`, a type that cannot be compiled.
LogicalResult verifyType(Operation *op, Type type);

/// The same for the types of its operands, its results and the arguments of its blocks.
LogicalResult verifyTypes(Operation *op);

} // namespace stepwell

#endif // STEPWELL_COMPILER_INPUT_TYPES_H
