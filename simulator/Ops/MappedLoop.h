// An `scf.forall` whose `mapping` spreads it over a GPU's workgroups or threads. Most can run as
// any parallel loop does. Two kinds cannot:
//   - the grid, in a function that each thread runs: every iteration needs its own shared memory;
//   - threads that wait for each other, in a function that runs once: they must run together.

#ifndef STEPWELL_SIMULATOR_OPS_MAPPEDLOOP_H
#define STEPWELL_SIMULATOR_OPS_MAPPEDLOOP_H

#include "simulator/Gpu/Workgroup.h"

namespace stepwell::sim {

/// State of a machine: the chip that the running dispatch is for.
struct DispatchChip {
  std::optional<GpuChip> chip;
};

class MappedLoop {
public:
  explicit MappedLoop(Operation *loop);

  /// False if it has run nothing, because the loop is an ordinary one here.
  bool run(Frame &frame, ArrayRef<int64_t> counts,
           function_ref<void(Frame &, ArrayRef<int64_t> point)> iteration) const;

private:
  Operation *loop;
  bool isGrid = false;
  bool isTeam = false;
};

/// Runs `call`, which calls `body`, on each thread of workgroup `id`. If `body` has a loop over the
/// grid, it does so once for each iteration of that.
void runThreadsOfDispatch(Machine &machine, Region &body, const LaunchShape &shape,
                          ArrayRef<int64_t> id, function_ref<void()> call);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_OPS_MAPPEDLOOP_H
