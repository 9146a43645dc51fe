// IREE's dialects, as far as programs use them.

#ifndef STEPWELL_COMPILER_INPUT_IREEOPS_H
#define STEPWELL_COMPILER_INPUT_IREEOPS_H

#include "compiler/Dialect/Sw.h"

#include "compiler/Input/check.h.inc"
#include "compiler/Input/flow.h.inc"
#include "compiler/Input/util.h.inc"

#define GET_OP_CLASSES
#include "compiler/Input/IreeOps.h.inc"

#endif // STEPWELL_COMPILER_INPUT_IREEOPS_H
