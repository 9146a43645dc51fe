// What the files of the GPU dialects share.

#ifndef STEPWELL_SIMULATOR_OPS_GPU_H
#define STEPWELL_SIMULATOR_OPS_GPU_H

#include "simulator/Gpu/Bytes.h"
#include "simulator/Gpu/MatrixInstruction.h"
#include "simulator/Ops/Address.h"

namespace stepwell::sim {

/// What `op` allocates: one array for the whole workgroup, however many threads ask.
Array allocateShared(Operation *op, function_ref<Array()> allocate);

/// A scalar or a vector, as an operand of a matrix instruction.
Fragment getFragment(Translator &t, Value value);

/// The place of the element that `address` names. Throws if it is out of bounds.
inline int64_t locateBytes(Frame &frame, const Address &address, const Bytes &memory) {
  return memory.locate(address.locate(frame, frame[address.array]));
}

/// PTX's `ldmatrix`. Each lane's `result` has 32 bits for each block.
void emitBlockLoads(Translator &t, const Address &rows, bool isTransposed, Value result);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_OPS_GPU_H
