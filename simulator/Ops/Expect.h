// What the checks of tests do, in any dialect.

#ifndef STEPWELL_SIMULATOR_OPS_EXPECT_H
#define STEPWELL_SIMULATOR_OPS_EXPECT_H

#include "simulator/Interpreter/Machine.h"

namespace stepwell::sim {

struct Tolerance {
  double absolute = 0;
  double relative = 0;
};

/// Observes `actual`, and fails the expectation unless it is as `expected`: byte for byte, or
/// within `tolerance`. Both are tensors. `declared` is their element type as the program wrote it.
void expectEqual(Machine &machine, Operation *op, const Array &actual, const Array &expected,
                 Type declared, std::optional<Tolerance> tolerance);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_OPS_EXPECT_H
