// What fusion, schedules and codegen all ask of a `linalg.generic`.

#ifndef STEPWELL_COMPILER_DIALECT_GENERIC_H
#define STEPWELL_COMPILER_DIALECT_GENERIC_H

#include "compiler/Dialect/Sw.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace stepwell {

/// Whether each element of `operand` belongs to one iteration of the loops that index it: its map
/// names each of them once, and has constants only for dimensions of size 1.
bool isIndexedPlainly(OpOperand &operand);

/// Whether, besides, every loop that runs more than once indexes it.
bool isOneForOne(OpOperand &operand);

/// Whether any one element of the results can be computed alone: all are indexed plainly, by the
/// same loops. Such an op can be fused.
bool isRegular(linalg::GenericOp op);

/// The loops of a regular op that do not index its results, whatever its iterator types say.
SmallVector<int64_t> getReducedLoops(linalg::GenericOp op);

/// Whether `op` is a regular generic with such loops.
bool isReduction(Operation *op);

/// Whether the results depend on what `destination` held.
bool readsDestination(OpOperand &destination);

/// Whether `op` changes its destinations in memory, where other ops compute each element afresh.
bool updatesInMemory(Operation *op);

/// Whether a kernel's `root` needs no schedule: it is one insertion, or must run as it is written.
bool runsAsWritten(Operation *root);

/// Whether the body can run on vectors: it has no loops of its own.
bool isVectorizable(linalg::GenericOp op);

/// For each result, the op that combines it with a value that depends on no result, in a way that
/// may be reordered. Empty unless every result has one.
SmallVector<Operation *> getCombiners(linalg::GenericOp op);

/// A rough count of the instructions that `op` spends on one iteration. Moving elements is free.
int64_t estimateCost(Operation *op);

} // namespace stepwell

#endif // STEPWELL_COMPILER_DIALECT_GENERIC_H
