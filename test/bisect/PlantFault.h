// A pass that breaks a program on purpose, and its place in the pipeline.

#ifndef STEPWELL_TEST_BISECT_PLANTFAULT_H
#define STEPWELL_TEST_BISECT_PLANTFAULT_H

#include "compiler/PassList.h"

namespace stepwell {

/// `seed` chooses a phase, a place in it above the llvm dialect, a kind of fault and an op. If this
/// is that phase, inserts the pass `plant-fault`, which says on standard error what it has done.
void insertFault(uint64_t seed, std::string_view phase, std::vector<NestedPass> &passes);

} // namespace stepwell

#endif // STEPWELL_TEST_BISECT_PLANTFAULT_H
