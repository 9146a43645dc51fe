// Turns the loads and stores of a dispatch into slices of ordinary tensors.

#ifndef STEPWELL_COMPILER_INPUT_IREE_ACCESSES_H
#define STEPWELL_COMPILER_INPUT_IREE_ACCESSES_H

#include "compiler/Input/Iree/IreeOps.h"

#include "llvm/ADT/MapVector.h"

namespace stepwell::iree {

bool isBindingArgument(BlockArgument argument);

/// Whether `function` has bindings or push constants.
bool isDispatch(FunctionOpInterface function);

/// What each bound tensor holds, at some place in a dispatch, without its layout.
using Contents = DenseMap<Value, Value>;

/// Checks that the bound tensors in `body` are only loaded and stored, with their own encodings,
/// and leaves no `tie_shape` between them and those ops. Then makes loops of the `scf.forall`s that
/// store.
LogicalResult prepareAccesses(Block &body);

/// The bound tensors that `op` uses, at any depth, and whether it stores to each.
llvm::MapVector<Value, bool> findAccesses(Operation *op);

/// Whether `op` is a store that replaces all of its bound tensor.
bool isWholeStore(Operation *op);

/// Converts every load and store in `op`, which may be replaced, and brings `contents` up to date.
LogicalResult convertAccesses(Operation *op, Contents &contents);
LogicalResult convertBlock(Block &block, Contents &contents);

} // namespace stepwell::iree

#endif // STEPWELL_COMPILER_INPUT_IREE_ACCESSES_H
