// The parts of the `sw` dialect that have files of their own.

#ifndef STEPWELL_SIMULATOR_OPS_SW_H
#define STEPWELL_SIMULATOR_OPS_SW_H

#include "compiler/Dialect/Sw.h"
#include "simulator/Interpreter/Translator.h"

namespace stepwell::sim {

void translateAttention(Translator &t, sw::AttentionOp op);
/// A GPU's kernel may touch all of the word in which a buffer ends, so this is 4 in one.
int64_t getAccessBytes(Operation *op);

/// An `sw.mma` of several lanes.
void translateLaneMma(Translator &t, sw::MmaOp op);

void translateDispatch(Translator &t, sw::DispatchOp op);

/// Checks that commands and the host are kept apart by `sw.fence` and `sw.wait`.
void addOrderingRules(Rules &rules);
/// As `sw.wait`, and as the end of a call.
void finishCommands(Machine &machine);

/// The bytes that a buffer of this type takes.
int64_t countBytes(const Array &buffer, Type type);

/// What `sw.mma` and the instructions behind it compute.
struct MultiplyAccumulate {
  void emit(Translator &t, Value lhs, Value rhs, Value accumulator, Value result) const;

  /// Batches, rows, columns and depth.
  std::array<int64_t, 4> shape;
  bool isRhsUnsigned = false;
};

/// The same bytes as another tensor, for our `bitcast` and for IREE's.
void emitBitcast(Translator &t, TypedValue<RankedTensorType> source,
                 TypedValue<RankedTensorType> result, ValueRange dynamicSizes);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_OPS_SW_H
