// What must be known of an IREE dispatch before it runs, such as how many workgroups it has.

#ifndef STEPWELL_SIMULATOR_OPS_IREEGRID_H
#define STEPWELL_SIMULATOR_OPS_IREEGRID_H

#include "simulator/Interpreter/Array.h"

namespace stepwell::sim {

/// Computes integers from constants and from values that it is given, without running the ops
/// around them.
class Folder {
public:
  void set(Value value, int64_t number);
  /// Nothing if it depends on anything else.
  std::optional<int64_t> operator()(Value value);

private:
  Attribute fold(Value value);

  DenseMap<Value, Attribute> known;
};

/// Along x, y and z.
using Grid = std::array<int64_t, 3>;

/// Whether the count region of an export or a launch computes a grid, and does not leave it open.
bool givesGrid(Region &count);
/// Nothing if the region needs a value of `workload` that is unknown.
std::optional<Grid> computeGrid(Region &count, ArrayRef<std::optional<int64_t>> workload);

bool usesWorkgroupIds(Region &body);
/// The grid that a dispatch's own ops imply: its hint, or for each id, the loop that starts there
/// or the sizes that it is split into. Nothing if there is an id that these leave open.
std::optional<Grid> inferGrid(Region &body, Folder folder);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_OPS_IREEGRID_H
