// The operation that a reduction or an atomic update names.

#ifndef STEPWELL_SIMULATOR_OPS_COMBINER_H
#define STEPWELL_SIMULATOR_OPS_COMBINER_H

#include "simulator/Interpreter/Kernel.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace stepwell::sim {

/// Combines the value so far, its first operand, with the next. `type` is a scalar's.
Kernel getCombiner(arith::AtomicRMWKind kind, Type type);
/// The cells of `count` copies of the value that it leaves others unchanged by.
std::vector<Cell> getIdentity(arith::AtomicRMWKind kind, Type type, size_t count);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_OPS_COMBINER_H
