// Turns the loads and stores of globals into plain values:
//   scf.for { store(load @g + 1, @g) }  ->  %g1 = scf.for iter_args(%g = %g0) { yield %g + 1 }
// Upstream's mem2reg does not look into regions.

#ifndef STEPWELL_COMPILER_CONSTANTS_PROMOTE_H
#define STEPWELL_COMPILER_CONSTANTS_PROMOTE_H

#include "compiler/Dialect/Sw.h"

namespace stepwell {

/// The global that a `util` or `ml_program` op loads or stores. Null for any other op.
StringAttr getAccessedGlobal(Operation *op);
inline bool isStore(Operation *access) { return access->getNumResults() == 0; }

using GlobalValues = DenseMap<StringAttr, Value>;

/// `values` has the globals to promote, as they are at the start of `block`. It is left with what
/// they are at the end. Emits an error for a store inside an op that cannot carry a value out.
LogicalResult promoteGlobals(Block &block, GlobalValues &values);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CONSTANTS_PROMOTE_H
