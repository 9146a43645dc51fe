// Reads the schedule of a matmul on matrix cores from IREE's attributes.

#ifndef STEPWELL_COMPILER_INPUT_IREE_LOWERINGCONFIG_H
#define STEPWELL_COMPILER_INPUT_IREE_LOWERINGCONFIG_H

#include "compiler/Schedule/Request.h"

namespace stepwell {

/// From the `lowering_config` of `op`, if that names an instruction and gives its tiles.
std::optional<MmaRequest> readLoweringConfig(Operation *op);

} // namespace stepwell

#endif // STEPWELL_COMPILER_INPUT_IREE_LOWERINGCONFIG_H
