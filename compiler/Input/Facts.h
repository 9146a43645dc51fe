// What is known at each point of a function: the sizes of tensors, the ranges of integers, and
// whatever an earlier check has established. One walk uses that to rewrite the function:
//   %n = tensor.dim %a, 0;  %m = tensor.dim %b, 0;  sw.assert %n == %m
//   %c = linalg.add ins(%a, %b) outs(%b)
//   %k = tensor.dim %c, 0;  sw.assert %k == %n      ->  %k is %n, and the second check goes
// So a long chain of ops has a few sizes, and checks each pair of them once.

#ifndef STEPWELL_COMPILER_INPUT_FACTS_H
#define STEPWELL_COMPILER_INPUT_FACTS_H

#include "compiler/Dialect/Index.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace stepwell {

/// Gives a dimension of a tensor that is defined before the op at hand.
using SizeLookup = function_ref<Value(Value tensor, int64_t dimension)>;

/// Simplifies the integer arithmetic, sizes and checks of `function`, in time linear in its ops.
/// `prepare` sees each op first, and may insert ops before it, which are simplified in turn.
///
/// A check that two sizes are equal moves up to where both are known. Upstream's folds carry a
/// static size from a cast back into its producers, and those must not run before the check.
void simplifyWithFacts(func::FuncOp function,
                       function_ref<void(Operation *, SizeLookup)> prepare = nullptr);

} // namespace stepwell

#endif // STEPWELL_COMPILER_INPUT_FACTS_H
