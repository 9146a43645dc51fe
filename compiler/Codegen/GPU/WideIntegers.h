// Integers that are wider than a chip's own.

#ifndef STEPWELL_COMPILER_CODEGEN_GPU_WIDEINTEGERS_H
#define STEPWELL_COMPILER_CODEGEN_GPU_WIDEINTEGERS_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace stepwell {

/// Holds every integer of `width` in two halves. None may be wider, or between that and its half.
void splitIntegers(mlir::gpu::LaunchOp launch, unsigned width);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_GPU_WIDEINTEGERS_H
