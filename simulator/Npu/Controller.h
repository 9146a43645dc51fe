// What the NPU's controller does for the runtime sequence: fills descriptors, queues tasks, takes
// tokens and writes registers.

#ifndef STEPWELL_SIMULATOR_NPU_CONTROLLER_H
#define STEPWELL_SIMULATOR_NPU_CONTROLLER_H

#include "simulator/Npu/Process.h"

namespace stepwell::sim::npu {

class Controller {
public:
  explicit Controller(Design &design);

  /// Writes a chain to the descriptors of a channel's tile, and chooses the ids that it lacks.
  /// Throws if that overwrites one that is in flight.
  void write(Process &process, Channel &channel, const std::shared_ptr<Chain> &chain);
  /// Lets later chains take its ids.
  static void free(Channel &channel, const Chain &chain);
  void push(Process &process, Channel &channel, Task task);
  static void takeToken(Process &process, Channel &channel);

  // The raw ops, in Registers.cpp.

  /// Writes the bits of `mask` to word `number` after the address that `op` and `address` give.
  void writeWord(Process &process, Operation *op, int64_t address, int64_t number, uint32_t value,
                 uint32_t mask);
  void writeRawDescriptor(Process &process, Operation *op);
  void patchAddress(Operation *op, int64_t byte);
  void pushRaw(Process &process, Channel &channel, int64_t id, int64_t runs, bool issuesToken);

  /// Those of the sequence.
  std::vector<Datum> arguments;

private:
  /// An `aiex.npu.writebd`, and where it points.
  struct RawDescriptor {
    Operation *op;
    int64_t argument;
    int64_t byte;
  };

  void writeRegister(Process &process, Tile &tile, int64_t offset, uint32_t value, uint32_t mask);
  Descriptor decode(const Channel &channel, const RawDescriptor &raw) const;

  Design &design;
  bool waitsForRoom;
  /// By column and id.
  std::map<std::pair<int64_t, int64_t>, RawDescriptor> rawDescriptors;
};

/// Throws if a task that is queued or running uses that descriptor.
void requireIdle(const Tile &tile, int64_t id, Operation *op);

} // namespace stepwell::sim::npu

#endif // STEPWELL_SIMULATOR_NPU_CONTROLLER_H
