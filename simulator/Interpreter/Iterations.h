// Runs the iterations of a loop or the workgroups of a grid, and watches what they write.
//
// Two parallel iterations that write one element are a fault. Under `Options::samplingBudget`, an
// outermost loop that is too long runs only its corners and a few iterations at random; all else
// in the buffers that those wrote then becomes undefined.

#ifndef STEPWELL_SIMULATOR_INTERPRETER_ITERATIONS_H
#define STEPWELL_SIMULATOR_INTERPRETER_ITERATIONS_H

#include "simulator/Interpreter/Machine.h"

namespace stepwell::sim {

using Iteration = function_ref<void(ArrayRef<int64_t> point)>;

/// `noun` is what messages call one, such as "workgroup". A loop that reduces may not be sampled.
void runInParallel(Machine &machine, ArrayRef<int64_t> counts, StringRef noun, Iteration iteration,
                   bool maySample = true);

/// Whether a sequential loop that starts now should go through `runInSequence`.
bool isSampling(const Machine &machine);
/// In order, until the loop proves too long. It is then sampled if no iteration so far has touched
/// what another wrote, and each has returned true: that it passed nothing else to the next.
void runInSequence(Machine &machine, int64_t count, function_ref<bool(int64_t)> iteration);

/// While it lives, writes are atomic: parallel iterations may overlap in them.
class AtomicScope {
public:
  AtomicScope();
  AtomicScope(const AtomicScope &) = delete;
  AtomicScope &operator=(const AtomicScope &) = delete;
  ~AtomicScope();
};

bool isAtomic();

/// For Array.cpp and Buffer.cpp. Only buffers born before `watchedBefore` need to be reported.
namespace watch {
extern constinit thread_local uint64_t clock;
extern constinit thread_local uint64_t watchedBefore;
void noteRead(const Array &array, int64_t position, int64_t step, int64_t count);
void noteWrite(const Array &array, int64_t position, int64_t step, int64_t count);
void forget(Buffer &buffer);
} // namespace watch

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_INTERPRETER_ITERATIONS_H
