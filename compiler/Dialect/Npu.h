// The attributes and ops of the `sw` dialect that only an NPU's kernels hold.

#ifndef STEPWELL_COMPILER_DIALECT_NPU_H
#define STEPWELL_COMPILER_DIALECT_NPU_H

#include "compiler/Dialect/Sw.h"

#define GET_ATTRDEF_CLASSES
#include "compiler/Dialect/NpuAttrs.h.inc"

#define GET_OP_CLASSES
#include "compiler/Dialect/NpuOps.h.inc"

namespace stepwell::sw {

/// On a kernel for the array: a string for each argument, which says what it is to the program.
/// Absent if they are the program's inputs and then its result, as they are.
inline constexpr llvm::StringLiteral kArgumentNotesAttr = "sw.argument_notes";

void registerNpuOps(SwDialect &dialect);

} // namespace stepwell::sw

#endif // STEPWELL_COMPILER_DIALECT_NPU_H
