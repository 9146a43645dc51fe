// What lies between attention's two products on matrix cores. Each subgroup keeps its queries and
// its sums in registers. For each step of keys:
//
//   scores = queries * keys             weights = 2^(scores - max), rounded to 16 bits
//   sums = sums * 2^(old max - max) + weights * values
//
// The keys are numbered so that scores come out in the lanes where the second product wants them.

#ifndef STEPWELL_COMPILER_CODEGEN_GPU_MMA_ONLINESOFTMAX_H
#define STEPWELL_COMPILER_CODEGEN_GPU_MMA_ONLINESOFTMAX_H

#include "compiler/Codegen/GPU/Mma/MaskSummary.h"
#include "compiler/Codegen/GPU/Mma/MatrixCore.h"
#include "compiler/Dialect/Gpu.h"

namespace stepwell {

class OnlineSoftmax {
public:
  using State = GpuAttention::State;

  OnlineSoftmax(GpuAttention &attention, Workgroup &workgroup, sw::GpuMmaAttentionAttr schedule,
                Index firstRow, Index firstColumn, KeyRange range);

  /// `addSteps` takes the first step, the one after the last, and the flat state. There is at least
  /// one.
  void run(function_ref<Values(Index, Index, ValueRange)> addSteps) const;
  State unflatten(ValueRange all) const { return State::of(all, ownRows.size()); }

  /// The lhs of each piece of the first product, straight from memory.
  SmallVector<Values> loadQueries() const;
  /// Takes a step's first product, and brings `state` to its maximum. Gives the lhs of each piece
  /// of the second.
  SmallVector<Values> update(State &state, Index number, ValueRange products) const;

  Workgroup &workgroup;
  /// In keys.
  int64_t step;
  Index firstColumn;
  MatrixCore scoring;
  MatrixCore summing;

private:
  Value score(HeldTile &tile, Index first) const;
  void weigh(HeldTile &tile, Value factor, State &state) const;
  Value narrow(Value weight) const;
  Values toOperand(const HeldTile &weights, int64_t first) const;
  Values joinHalves(ValueRange own) const;
  void finish(const State &state) const;

  GpuAttention &a;
  Emitter &b;
  Index firstRow;
  KeyRange range;
  Points ownRows;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_GPU_MMA_ONLINESOFTMAX_H
