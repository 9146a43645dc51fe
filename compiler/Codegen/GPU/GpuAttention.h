// What the GPU schedules of attention share: its loops by their roles, and its scalar steps.

#ifndef STEPWELL_COMPILER_CODEGEN_GPU_GPUATTENTION_H
#define STEPWELL_COMPILER_CODEGEN_GPU_GPUATTENTION_H

#include "compiler/Codegen/Common/Evaluator.h"
#include "compiler/Codegen/GPU/FlatLoops.h"
#include "compiler/Dialect/Term.h"

namespace stepwell {

class GpuAttention {
public:
  using Role = sw::AttentionOp::Role;
  static constexpr double kMinusInfinity = -std::numeric_limits<double>::infinity();

  /// For each row of a thread: its maximum and its share of the sum of weights; and then its sums.
  struct State {
    static State of(ValueRange all, size_t count) {
      return {all.take_front(count), all.slice(count, count), all.drop_front(2 * count)};
    }
    Values flatten() const {
      return llvm::to_vector_of<Value>(llvm::concat<const Value>(maxima, totals, sums));
    }

    Values maxima;
    Values totals;
    Values sums;
  };

  GpuAttention(Evaluator &evaluator, sw::AttentionOp op);

  /// Arithmetic on it goes where the evaluator's does.
  Term term(Value value);
  Value constant(double number);
  /// What a product of a query and a key is multiplied by.
  Term getFactor();
  /// Whether a row with this sum of weights has a quotient for its result, and not 0.
  Term isDivided(Value total);

  /// These are all at `loops`.
  Position getPosition(unsigned operand) const;
  Value read(unsigned operand);
  void storeResult(unsigned result, Value value);
  Value applyRegion(Value score);
  Value applyMask(Value score);
  /// Enters both points first.
  Value read(unsigned operand, const Point &x, const Point &y);

  Evaluator &evaluator;
  Emitter &b;
  sw::AttentionOp op;
  FloatType type;
  SmallVector<AffineMap> maps;
  SmallVector<Index> sizes;
  Position loops;
  FlatLoops batches;
  FlatLoops rows;
  FlatLoops columns;
  FlatLoops depth;
  FlatLoops keys;

private:
  FlatLoops flatten(Role role);

  TermBuilder terms;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_GPU_GPUATTENTION_H
