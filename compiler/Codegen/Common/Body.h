// Runs the body of a `linalg.generic` on all lanes at once. A value that they share stays a scalar,
// and a branch on which they differ becomes masks.

#ifndef STEPWELL_COMPILER_CODEGEN_COMMON_BODY_H
#define STEPWELL_COMPILER_CODEGEN_COMMON_BODY_H

#include "compiler/Codegen/Common/Evaluator.h"

namespace stepwell {

/// Gives what the body yields. In place of each op of `combiners`, it gives the operand that is not
/// the running result.
Values runBody(Evaluator &evaluator, linalg::GenericOp op, ArrayRef<Coordinate> loops,
               ValueRange arguments, Lanes lanes, ArrayRef<Operation *> combiners = {});

/// Likewise for another op's body, which has no `linalg.index`.
Values runScalarBody(Evaluator &evaluator, Block &body, ValueRange arguments);

/// One iteration of an op that updates its results in memory.
void runIteration(Evaluator &evaluator, linalg::GenericOp op, ArrayRef<Coordinate> loops);

/// Lets a multiplication or an addition of floats become part of one instruction.
void allowFusedMultiplyAdd(Operation *op);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_COMMON_BODY_H
