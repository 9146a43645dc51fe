// Tensors of seeded random elements.

#ifndef STEPWELL_SIMULATOR_BISECT_DATA_RANDOM_H
#define STEPWELL_SIMULATOR_BISECT_DATA_RANDOM_H

#include "simulator/Interpreter/Array.h"

namespace stepwell::sim {

/// Both ends are included, as far as the type holds them.
template <typename Number>
struct Interval {
  Number least;
  Number most;
};

/// Number `position` of the sequence that `seed` stands for.
uint64_t drawAt(uint64_t seed, uint64_t position);

/// An element depends on its place in row-major order, but not on the shape. The first two differ,
/// if the interval has room for that.
Array makeRandom(const Element &element, ArrayRef<int64_t> sizes, uint64_t seed,
                 Interval<double> floats, Interval<int64_t> integers);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_BISECT_DATA_RANDOM_H
