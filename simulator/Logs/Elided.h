// Constants whose elements a log leaves out get made-up ones. A pass that computes with the real
// elements then seems to change the result, and must not be blamed for it.

#ifndef STEPWELL_SIMULATOR_LOGS_ELIDED_H
#define STEPWELL_SIMULATOR_LOGS_ELIDED_H

#include "mlir/IR/BuiltinOps.h"

#include <set>

namespace stepwell::sim {

using namespace mlir;

class ElidedConstants {
public:
  /// Takes the next form of a subject. Returns how often so far a pass may have folded one.
  int follow(ModuleOp module);

private:
  /// Each constant's resource, elements and shape.
  std::set<std::string> constants;
  /// The ops that compute from such constants alone.
  int64_t foldable = 0;
  std::optional<int> folds;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_LOGS_ELIDED_H
