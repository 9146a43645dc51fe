// IREE's dialects, as far as programs use them.

#ifndef STEPWELL_COMPILER_INPUT_IREE_IREEOPS_H
#define STEPWELL_COMPILER_INPUT_IREE_IREEOPS_H

#include "compiler/Dialect/Sw.h"

#include "compiler/Input/Iree/check.h.inc"
#include "compiler/Input/Iree/flow.h.inc"
#include "compiler/Input/Iree/util.h.inc"

#define GET_OP_CLASSES
#include "compiler/Input/Iree/IreeOps.h.inc"

#endif // STEPWELL_COMPILER_INPUT_IREE_IREEOPS_H
