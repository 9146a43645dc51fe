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

/// A token needs no meaning of its own, since the host waits for every op. It is held as a tensor
/// of one number. `token` may be null.
Array makeToken(MLIRContext *context, int64_t number = 0);
void emitToken(Translator &t, Value token);

template <typename Groups>
void emitCommit(Translator &t) {
  t.emit([](Frame &) { Workgroup::get().getState<Groups>().commit(); });
}
template <typename Groups>
void emitAwait(Translator &t, int64_t pending) {
  t.emit([pending](Frame &) { Workgroup::get().getState<Groups>().await(pending); });
}

/// An attribute that counts such groups.
inline int64_t getCount(Operation *op, StringRef name) {
  return static_cast<int64_t>(
      op->getAttrOfType<IntegerAttr>(name).getValue().getLimitedValue(INT32_MAX));
}

/// Gives each lane of a subgroup the `value` of the lane that `findSource` names. If there is no
/// such lane, it gets what `fill` writes to its result.
struct LaneExchange {
  void emit(Translator &t, Value value, Value result) const;

  std::function<int64_t(Frame &, int64_t lane, int64_t lanes)> findSource;
  /// Without it, that is poison.
  std::function<void(Frame &, int64_t lane, MutableArrayRef<Cell>)> fill = nullptr;
};

/// PTX's `ldmatrix`. Each lane's `result` has 32 bits for each block.
void emitBlockLoads(Translator &t, const Address &rows, bool isTransposed, Value result);

void addGpuLaneRules(Rules &rules);
void addGpuLaunchRules(Rules &rules);
void addGpuPrintRules(Rules &rules);
/// Must follow the rules of `memref` and `vector`.
void addAmdgpuBufferRules(Rules &rules);
void addHopperRules(Rules &rules);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_OPS_GPU_H
