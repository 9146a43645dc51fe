// Loops that reach a CPU's limits: multiply-adds with no memory, and reads and copies with no
// arithmetic.

#ifndef STEPWELL_TOOLS_PROBES_H
#define STEPWELL_TOOLS_PROBES_H

#include <cstdint>
#include <vector>

namespace stepwell::probes {

struct Copy {
  const char *from;
  /// To a second source, or zero.
  int64_t apart;
  char *to;
  int64_t bytes;
  int streams;
  bool bypassesCaches;
};

struct InstructionSet {
  const char *name;
  void (*multiplyAdd)(int64_t operations);
  void (*read)(const char *data, int64_t bytes, int streams, int ahead);
  void (*copy)(const Copy &job);
};

/// Those that this CPU has, the widest last.
std::vector<InstructionSet> instructionSets();

} // namespace stepwell::probes

#endif // STEPWELL_TOOLS_PROBES_H
