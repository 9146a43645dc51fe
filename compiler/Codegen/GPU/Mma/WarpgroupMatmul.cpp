// A contraction for Hopper. One thread of an extra warp has tiles copied, and runs of 128 threads
// multiply them. Workgroups stay for several items, so that the next one's tiles arrive while
// results are stored.

#include "compiler/Codegen/GPU/Mma/MmaMatmul.h"
#include "compiler/Codegen/GPU/Mma/TileRing.h"
#include "compiler/Schedule/GpuMma.h"

namespace stepwell {

namespace {

class WarpgroupMatmul {
public:
  explicit WarpgroupMatmul(MmaMatmul &matmul)
      : matmul(matmul), b(matmul.b), schedule(matmul.schedule), instruction(matmul.instruction),
        items(matmul.countItems()), workgroups(min(items, matmul.chip.cores)) {}

  void run() {
    SmallVector<TileRing::Operand> operands;
    for (auto [i, side] : llvm::enumerate(matmul.sides)) {
      DenseOperand dense = *findDenseOperand(matmul.contraction, schedule, i, instruction.factor);
      Index count = batches.emplace_back(matmul.evaluator.math, dense.batches, matmul.sizes).size;
      operands.push_back({b,
                          matmul.contraction.getOperand(side.input),
                          {count, side.wide.size, matmul.depth.size},
                          dense.isAlongK,
                          {side.extent, schedule.getDepth()}});
    }
    int64_t consumers = schedule.getSubgroups()[0] * instruction.countLanes();
    Workgroup::launch(b, workgroups, consumers + matmul.chip.subgroup, [&](Workgroup &workgroup) {
      TileRing ring(workgroup, operands, instruction.factor, schedule.getStages(), consumers);
      auto asProducer = [&] { forEachItem(workgroup, [&](Steps steps) { produce(ring, steps); }); };
      auto asConsumer = [&] {
        forEachItem(workgroup, [&](Steps steps) { consume(workgroup, ring, steps); });
      };
      emitIf(b, workgroup.thread < consumers, asConsumer,
             [&] { emitIf(b, equal(workgroup.thread, consumers), asProducer); });
    });
  }

private:
  /// The steps of an item. Step i is the ring's turn `i + shift`.
  struct Steps {
    Index begin;
    Index end;
    Index shift;
  };

  void forEachItem(Workgroup &workgroup, function_ref<void(Steps)> visit) {
    emitFor(b, workgroup.number, items, workgroups, Index(0).get(b),
            [&](Index item, ValueRange turns) {
              auto [begin, end] = matmul.enterItem(item);
              Index shift = Index(b, turns.front()) - begin;
              visit({begin, end, shift});
              return Values{(end + shift).get(b)};
            });
  }

  void produce(const TileRing &ring, Steps steps) {
    emitFor(b, steps.begin, steps.end, 1, [&](Index step) {
      SmallVector<TileRing::Corner> corners;
      for (auto [own, side] : llvm::zip_equal(batches, matmul.sides))
        corners.push_back({own.find(matmul.loops), side.first, step * schedule.getDepth()});
      ring.fill(step + steps.shift, corners);
    });
  }

  /// A step is still being multiplied while the next is started.
  void consume(Workgroup &workgroup, const TileRing &ring, Steps steps) {
    MatrixCore core = matmul.makeCore(workgroup);
    Index firstRow = workgroup.thread / instruction.countLanes() * instruction.getM();
    Value zeros = core.makeZeros().front();
    auto addStep = [&](Index step, ValueRange before) {
      Index turn = step + steps.shift;
      std::array<SmallVector<TileRing::Factors>, 2> factors;
      for (int64_t k = 0; k < schedule.getDepth(); k += instruction.k) {
        factors[0].push_back(ring.locate(0, turn, firstRow, k));
        factors[1].push_back(ring.locate(1, turn, 0, k));
      }
      ring.awaitFull(turn);
      Value started = ring.multiply(instruction, factors[0], factors[1], before.front());
      Value after = sw::AwaitMmasOp::create(b, zeros.getType(), started, 1);
      ring.release(turn - 1, step > steps.begin);
      return Values{after};
    };
    Value sums = emitFor(b, steps.begin, steps.end, 1, zeros, addStep).front();
    sums = sw::AwaitMmasOp::create(b, zeros.getType(), sums, 0);
    ring.release(steps.end - 1 + steps.shift);
    matmul.finishItem(workgroup, core.unpack(sums));
  }

  MmaMatmul &matmul;
  Emitter &b;
  sw::GpuMmaAttr schedule;
  const MatrixInstruction &instruction;
  Index items;
  Index workgroups;
  /// Those that each side has.
  SmallVector<FlatLoops, 2> batches;
};

} // namespace

void launchWarpgroups(MmaMatmul &matmul) { WarpgroupMatmul(matmul).run(); }

} // namespace stepwell
