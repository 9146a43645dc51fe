// The step of a reduction that may be reordered, on scalars and on vectors.

#ifndef STEPWELL_COMPILER_CODEGEN_COMMON_COMBINER_H
#define STEPWELL_COMPILER_CODEGEN_COMMON_COMBINER_H

#include "compiler/Codegen/Common/Evaluator.h"

namespace stepwell {

/// One of the ops that `getCombiners` gives.
struct Combiner {
  Emitter &b;
  Operation *op;

  /// The scalar that changes nothing that it is combined with.
  Value getNeutral() const;
  Value combine(Value x, Value y) const;

  /// To reduce many vectors to a scalar, keep a state of one or more vectors of `lanes`, a power
  /// of 2.
  Values start(int64_t lanes) const;
  /// `value` may have fewer lanes than the state.
  void add(MutableArrayRef<Value> state, Value value, Lanes lanes) const;
  Value finish(ArrayRef<Value> state) const;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_COMMON_COMBINER_H
