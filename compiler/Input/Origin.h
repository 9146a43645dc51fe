// Remembers which op the user wrote, so that a check of what it became can name it.

#ifndef STEPWELL_COMPILER_INPUT_ORIGIN_H
#define STEPWELL_COMPILER_INPUT_ORIGIN_H

#include "compiler/Dialect/Sw.h"

namespace stepwell {

/// The name of the op that `op` was made from, as `input-note-origins` saw it; else its own.
StringRef getOriginalName(Operation *op);

} // namespace stepwell

#endif // STEPWELL_COMPILER_INPUT_ORIGIN_H
