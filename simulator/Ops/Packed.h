// The layout `#sw.packed`, from its description alone.

#ifndef STEPWELL_SIMULATOR_OPS_PACKED_H
#define STEPWELL_SIMULATOR_OPS_PACKED_H

#include "compiler/Dialect/Sw.h"
#include "simulator/Interpreter/Array.h"

namespace stepwell::sim {

/// A packed buffer's array has the tensor's sizes, but its bytes are in packed order.
Array pack(const Array &tensor, sw::PackedAttr packing);
Array unpack(const Array &buffer, sw::PackedAttr packing);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_OPS_PACKED_H
