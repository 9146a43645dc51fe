// The schedule that fits any linalg op: tiles in parallel, and scalar loops inside each, which LLVM
// vectorizes where it can. It takes no slices of operands, so it is right for any indexing map.

#ifndef STEPWELL_COMPILER_CODEGEN_CPU_PLAIN_H
#define STEPWELL_COMPILER_CODEGEN_CPU_PLAIN_H

#include "compiler/Dialect/Index.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace stepwell {

/// Emits the loops of an op on buffers. With no schedule the op must be a fill or a copy.
LogicalResult emitPlain(Emitter &b, linalg::LinalgOp op, sw::PlainScheduleAttr schedule);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_CPU_PLAIN_H
