// The NPU simulator: runs one sequence of an `aie.device`.

#ifndef STEPWELL_SIMULATOR_NPU_NPU_H
#define STEPWELL_SIMULATOR_NPU_NPU_H

#include "simulator/Interpreter/Machine.h"
#include "simulator/Npu/Context.h"

namespace stepwell::sim::npu {

/// The `aie.runtime_sequence` ops of a device or, as in 2024, its functions that move data.
SmallVector<Operation *> listSequences(Operation *device);
/// "sequence" if it has none.
StringRef getSequenceName(Operation *sequence);

/// Checks the design that holds `sequence` against its chip, loads it on a fresh device, and runs
/// the sequence to its end. The IR is not changed. Throws a `Fault` for any fault of the design.
///
/// Buffers among `arguments` must be dense, and are written in place. Undefined bits stay so as
/// they move. The settings are those of `machine.options.npu`, whose counters, trace and warnings
/// grow. If `whyUnknown` is set afterwards, what the design wrote may be undefined for that reason.
void runDesign(Machine &machine, Operation *sequence, ArrayRef<Datum> arguments);

} // namespace stepwell::sim::npu

#endif // STEPWELL_SIMULATOR_NPU_NPU_H
