// IREE's `iree_linalg_ext` dialect, as far as programs use it.

#ifndef STEPWELL_COMPILER_INPUT_LINALGEXT_OPS_H
#define STEPWELL_COMPILER_INPUT_LINALGEXT_OPS_H

#include "compiler/Dialect/Sw.h"

#include "compiler/Input/LinalgExt/Dialect.h.inc"

#define GET_OP_CLASSES
#include "compiler/Input/LinalgExt/Ops.h.inc"

#endif // STEPWELL_COMPILER_INPUT_LINALGEXT_OPS_H
