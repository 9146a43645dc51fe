// The loop that brings operands to shared memory, some steps ahead of the one that is multiplied.

#ifndef STEPWELL_COMPILER_CODEGEN_GPU_MMA_STEPS_H
#define STEPWELL_COMPILER_CODEGEN_GPU_MMA_STEPS_H

#include "compiler/Codegen/GPU/FlatLoops.h"
#include "compiler/Codegen/GPU/Mma/StagedTile.h"

namespace stepwell {

struct StagedOperand {
  StagedTile tile;
  /// The loops along the two dimensions of the tile. Past the end of the second it holds zeros.
  std::array<const FlatLoops *, 2> along;
  /// The dimension along which steps move, and where the tile starts along the other.
  int64_t moving;
  Index first;
  /// The element at two points, with the type that the instruction takes.
  std::function<Value(const Point &, const Point &)> read;
};

/// Gets the number of a step, the stage that holds it, and the state. Gives the next state.
using ComputeStep = function_ref<Values(Index, Index, Values)>;

/// Runs the steps from `begin` up to `end`, which must be at least one. The last goes first: it
/// alone may reach past the end of its loops, and so the loads in the loop need no test for that.
Values runSteps(Workgroup &workgroup, ArrayRef<StagedOperand> operands, Index begin, Index end,
                ValueRange initial, ComputeStep compute);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_GPU_MMA_STEPS_H
