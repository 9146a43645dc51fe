// The attributes and ops of the `sw` dialect that only a GPU's kernels hold.

#ifndef STEPWELL_COMPILER_DIALECT_GPU_H
#define STEPWELL_COMPILER_DIALECT_GPU_H

#include "compiler/Dialect/Sw.h"

#define GET_ATTRDEF_CLASSES
#include "compiler/Dialect/GpuAttrs.h.inc"

#define GET_OP_CLASSES
#include "compiler/Dialect/GpuOps.h.inc"

#endif // STEPWELL_COMPILER_DIALECT_GPU_H
