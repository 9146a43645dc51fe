// A sequential loop that carries values, in any dialect.

#ifndef STEPWELL_SIMULATOR_OPS_LOOP_H
#define STEPWELL_SIMULATOR_OPS_LOOP_H

#include "simulator/Interpreter/Translator.h"

namespace stepwell::sim {

/// The loop's body takes its counter and then the carried values, which end as its results.
class CountedLoop {
public:
  CountedLoop(Translator &t, Operation *loop, OperandRange inits);
  void operator()(Frame &frame, int64_t first, int64_t step, int64_t count) const;

private:
  CellSlot counter;
  uint64_t counterMask;
  SmallVector<Slot> carried;
  SmallVector<bool> areTensors;
  Moves enter;
  Code body;
  Moves repeat;
  Moves leave;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_OPS_LOOP_H
