// What the passes that lower the code in launches share.

#ifndef STEPWELL_COMPILER_CODEGEN_GPU_LAUNCHES_H
#define STEPWELL_COMPILER_CODEGEN_GPU_LAUNCHES_H

#include "compiler/Dialect/Index.h"
#include "compiler/Dialect/Sw.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace stepwell {

SmallVector<gpu::LaunchOp> getLaunches(sw::KernelOp kernel);

/// Replaces each op in `launch` for which `expand` gives values. What that emits is expanded in
/// turn.
void expandOps(gpu::LaunchOp launch, function_ref<Values(Emitter &, Operation *)> expand);

void eraseDeadOps(Operation *root);

/// Elements that lie side by side as i32 words. Bits that none has are zeros.
Values toWords(Emitter &b, ValueRange elements);

/// A kernel's argument or scratch, which `buffer` is or is a view of, and its size.
Value getWholeBuffer(Value buffer);
Index countBufferBytes(Emitter &b, Value whole);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_GPU_LAUNCHES_H
