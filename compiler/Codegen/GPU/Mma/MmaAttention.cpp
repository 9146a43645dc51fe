// Flash attention: the two ways in which keys and values reach an `OnlineSoftmax`.

#include "compiler/Codegen/GPU/Expand.h"
#include "compiler/Codegen/GPU/Mma/OnlineSoftmax.h"
#include "compiler/Codegen/GPU/Mma/Steps.h"
#include "compiler/Codegen/GPU/Mma/TileRing.h"
#include "compiler/Schedule/GpuMma.h"

namespace stepwell {

static void runOnSubgroups(GpuAttention &a, const OnlineSoftmax &softmax,
                           sw::GpuMmaAttentionAttr schedule) {
  auto stage = [&](unsigned operand, const MatrixCore &core, std::array<const FlatLoops *, 2> along,
                   std::array<int64_t, 2> extents, int64_t moving, Index first) -> StagedOperand {
    int64_t fastest = isAlongKeys(a.op, operand) ? moving : 1 - moving;
    StagedTile::Shape shape = {extents, fastest, schedule.getStages(), schedule.getAsynchronous()};
    auto read = [&a, operand](const Point &x, const Point &y) { return a.read(operand, x, y); };
    return {{core, 1, shape}, along, moving, first, read};
  };
  auto multiply = [](const MatrixCore &core, MutableArrayRef<Value> sums, ArrayRef<Values> lhs,
                     const StagedOperand &rhs, Index at) {
    for (auto [i, piece] : llvm::enumerate(lhs))
      core.multiply(sums, piece, rhs.tile.read(at, static_cast<int64_t>(i) * core.depth));
  };
  softmax.run([&](Index begin, Index end, ValueRange start) {
    SmallVector<Values> queries = softmax.loadQueries();
    std::array operands = {stage(a.op.kKey, softmax.scoring, {&a.keys, &a.depth},
                                 {softmax.step, getStagedDepth(a.op)}, 0, 0),
                           stage(a.op.kValue, softmax.summing, {&a.columns, &a.keys},
                                 {schedule.getTile()[2], softmax.step}, 1, softmax.firstColumn)};
    return runSteps(softmax.workgroup, operands, begin, end, start,
                    [&](Index step, Index at, ValueRange before) {
                      Values products = softmax.scoring.makeZeros();
                      multiply(softmax.scoring, products, queries, operands[0], at);
                      GpuAttention::State state = softmax.unflatten(before);
                      SmallVector<Values> weights = softmax.update(state, step, products);
                      multiply(softmax.summing, state.sums, weights, operands[1], at);
                      return state.flatten();
                    });
  });
}

namespace {

/// There is no warp for the copies: with one, no thread could have over 168 registers.
class WarpgroupAttention {
public:
  /// Outside the launch.
  WarpgroupAttention(GpuAttention &attention, sw::GpuMmaAttentionAttr schedule)
      : a(attention), b(attention.b), stages(schedule.getStages()) {
    ArrayRef<int64_t> tile = schedule.getTile();
    for (unsigned operand : {a.op.kKey, a.op.kValue}) {
      DenseKeys dense = *findDenseKeys(a.op, operand);
      Index batches = outer.emplace_back(a.evaluator.math, dense.outer, a.sizes).size;
      Index heads = inner.emplace_back(a.evaluator.math, dense.inner, a.sizes).size;
      Value tensor = a.op->getOperand(operand);
      if (operand == a.op.kKey)
        operands.push_back({b,
                            tensor,
                            {batches, a.keys.size, heads * a.depth.size},
                            true,
                            {tile[1], getStagedDepth(a.op)}});
      else
        operands.push_back(
            {b, tensor, {batches, heads * a.columns.size, a.keys.size}, false, {tile[2], tile[1]}});
    }
  }

  void run(const OnlineSoftmax &softmax) const {
    Workgroup &workgroup = softmax.workgroup;
    TileRing ring(workgroup, operands, softmax.scoring.instruction.factor, stages,
                  workgroup.threads);
    softmax.run([&](Index begin, Index end, ValueRange start) {
      auto fill = [&](Index turn) {
        emitIf(b, equal(workgroup.thread, 0) & (begin + turn < end), [&] {
          Index key = (begin + turn) * softmax.step;
          ring.fill(turn, {{outer[0].find(a.loops), key, inner[0].find(a.loops) * a.depth.size},
                           {outer[1].find(a.loops),
                            inner[1].find(a.loops) * a.columns.size + softmax.firstColumn, key}});
        });
      };
      // One stage is left for a run of threads that lags, so that its products can overlap with
      // the other's softmax.
      int64_t ahead = std::max<int64_t>(stages - 2, 1);
      llvm::for_each(llvm::seq(ahead), fill);
      SmallVector<Values> queries = softmax.loadQueries();
      return emitFor(b, 0, end - begin, 1, start, [&](Index turn, ValueRange before) {
        fill(turn + ahead);
        ring.awaitFull(turn);
        Value products =
            multiply(ring, softmax.scoring, queries, 0, turn, softmax.scoring.makeZeros().front());
        GpuAttention::State state = softmax.unflatten(before);
        SmallVector<Values> weights = softmax.update(state, begin + turn, products);
        state.sums = {multiply(ring, softmax.summing, weights, 1, turn, state.sums.front())};
        ring.release(turn);
        return state.flatten();
      });
    });
  }

private:
  Value multiply(const TileRing &ring, const MatrixCore &core, ArrayRef<Values> pieces,
                 size_t operand, Index turn, Value sums) const {
    SmallVector<TileRing::Factors> lhs;
    SmallVector<TileRing::Factors> rhs;
    for (auto [i, words] : llvm::enumerate(pieces)) {
      lhs.push_back({joinVector(b, words)});
      rhs.push_back(ring.locate(operand, turn, 0, static_cast<int64_t>(i) * core.depth));
    }
    return sw::AwaitMmasOp::create(b, sums.getType(),
                                   ring.multiply(core.instruction, lhs, rhs, sums), 0);
  }

  GpuAttention &a;
  Emitter &b;
  int64_t stages;
  /// Each for the keys and for the values.
  SmallVector<TileRing::Operand, 2> operands;
  SmallVector<FlatLoops, 2> outer;
  SmallVector<FlatLoops, 2> inner;
};

} // namespace

void expand(Evaluator &evaluator, sw::KernelOp kernel, sw::GpuMmaAttentionAttr schedule) {
  GpuAttention a(evaluator, cast<sw::AttentionOp>(getRootOp(kernel)));
  MaskSummary mask(a);
  const MatrixInstruction &row =
      *findMatrixInstruction(getGpuChip(getTarget(kernel)), schedule.getInstruction());
  std::optional<WarpgroupAttention> warpgroups;
  if (row.operands == MatrixInstruction::Operands::Shared)
    warpgroups.emplace(a, schedule);

  ArrayRef<int64_t> tile = schedule.getTile();
  SmallVector<Index> counts = {a.batches.size, ceilDiv(a.rows.size, tile[0]),
                               ceilDiv(a.columns.size, tile[2])};
  Workgroup::launch(a.b, product(counts), schedule.getSubgroups() * row.countLanes(),
                    [&](Workgroup &workgroup) {
                      SmallVector<Index> at = delinearize(workgroup.number, counts);
                      a.batches.locateRun(at[0], 1).front().enter(a.loops);
                      // Under a causal mask the last rows take longest, so they start first.
                      Index firstRow = (counts[1] - 1 - at[1]) * tile[0];
                      Index firstColumn = at[2] * tile[2];
                      OnlineSoftmax softmax(a, workgroup, schedule, firstRow, firstColumn,
                                            mask.find(workgroup, firstRow, tile[0]));
                      warpgroups ? warpgroups->run(softmax) : runOnSubgroups(a, softmax, schedule);
                    });
}

} // namespace stepwell
