// The few shapes of IR that input's rewrites keep making.

#ifndef STEPWELL_COMPILER_INPUT_BUILD_H
#define STEPWELL_COMPILER_INPUT_BUILD_H

#include "compiler/Dialect/Index.h"

namespace stepwell::build {

/// An attribute where the index is known, as upstream's builders take it.
OpFoldResult mixed(Emitter &b, Index index);
SmallVector<OpFoldResult> mixed(Emitter &b, ArrayRef<Index> indices);

/// An integer of any width, extended by its sign.
Value asIndex(Emitter &b, Value integer);

/// `tensor` itself, or its cast to a type that is static in other places.
Value castTo(Emitter &b, Value tensor, Type type);

Value empty(Emitter &b, ArrayRef<Index> sizes, Type element);

/// Some value of `type`, for where none is ever read.
Value placeholder(Emitter &b, Type type);

/// A `linalg.generic`. Its reductions are the loops that the first output's map leaves out.
/// `body` takes an element of each operand, and gives one of each output.
ValueRange generic(Emitter &b, ValueRange inputs, ValueRange outputs, ArrayRef<AffineMap> maps,
                   function_ref<Values(ValueRange)> body);

/// In the body of a generic, where each of its `count` loops is.
Values position(Emitter &b, int64_t count);

/// Copies a block's ops to the insertion point, and gives what its terminator takes.
Values cloneBody(Emitter &b, Block &block, ValueRange arguments);

struct Range {
  Index begin;
  Index end;
  Index step = 1;
};

/// One `scf.for` for each range, the first outermost. `body` takes their indices and the carried
/// values, and gives the next of those.
Values loopNest(Emitter &b, ArrayRef<Range> ranges, ValueRange initial,
                function_ref<Values(ValueRange, ValueRange)> body);

/// Replaces, inner ops first, each op under `root` for which `rewrite` gives results. What is
/// built for them is not visited. Unlike upstream's drivers, it folds nothing.
void replaceOps(Operation *root,
                function_ref<std::optional<Values>(Emitter &, Operation *)> rewrite);

} // namespace stepwell::build

#endif // STEPWELL_COMPILER_INPUT_BUILD_H
