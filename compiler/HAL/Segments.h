// Writes out the bytes that a variant's `sw.data` ops describe.

#ifndef STEPWELL_COMPILER_HAL_SEGMENTS_H
#define STEPWELL_COMPILER_HAL_SEGMENTS_H

#include "compiler/Dialect/Sw.h"

namespace stepwell {

/// The variant's constants, or the first state of its globals.
std::string buildSegment(ModuleOp variant, bool isGlobal);

} // namespace stepwell

#endif // STEPWELL_COMPILER_HAL_SEGMENTS_H
