// Workgroups: teams of threads that share memory.

#ifndef STEPWELL_SIMULATOR_OPS_GPU_H
#define STEPWELL_SIMULATOR_OPS_GPU_H

#include "simulator/Interpreter/Machine.h"

namespace stepwell::sim {

/// Calls `body` on each thread of one workgroup. `size` is along x, y and z.
void runWorkgroup(Machine &machine, ArrayRef<int64_t> size, function_ref<void()> body);

/// What `op` allocates: one array for the whole workgroup, however many threads ask.
Array allocateShared(Machine &machine, Operation *op, function_ref<Array()> allocate);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_OPS_GPU_H
