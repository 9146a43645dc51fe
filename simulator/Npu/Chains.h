// Reads the blocks of `aie.dma_bd`, in a tile's DMA and in the tasks of the sequence.

#ifndef STEPWELL_SIMULATOR_NPU_CHAINS_H
#define STEPWELL_SIMULATOR_NPU_CHAINS_H

#include "simulator/Npu/Design.h"

namespace stepwell::sim::npu {

/// What the operands of descriptors stand for.
struct Operands {
  function_ref<int64_t(OpFoldResult)> getNumber;
  function_ref<Array(Value)> getBuffer;
};

/// All of `buffer`, which `value` stands for. Throws if `channel` cannot reach it.
Transfer beginTransfer(Design &design, const Channel &channel, Value value, const Array &buffer,
                       Operation *op);
/// `packet` is an `#aie.packet_info`. If it is null, nothing changes.
void setPacket(Descriptor &descriptor, Attribute packet);
void setPacket(Descriptor &descriptor, int64_t type, int64_t id);
/// Throws unless `channel` can use that descriptor.
void setId(Descriptor &descriptor, const Channel &channel, int64_t id);

/// The chain that starts at `first` and follows `aie.next_bd`.
std::shared_ptr<Chain> readChain(Design &design, const Channel &channel, Block &first,
                                 const Operands &operands);

} // namespace stepwell::sim::npu

#endif // STEPWELL_SIMULATOR_NPU_CHAINS_H
