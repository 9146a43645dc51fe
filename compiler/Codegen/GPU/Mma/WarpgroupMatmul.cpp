// A contraction for Hopper. One thread has tiles copied into a ring of stages, and runs of 128
// threads multiply them there. Each stage has a phased barrier for "full" and one for "empty":
//
//   producer:  await empty;  expect the bytes at full;  copy
//   consumer:  await full;  start multiplying;  await the step before;  arrive at its empty
//
// Workgroups stay for several items, so that the next one's tiles arrive while results are stored.

#include "compiler/Codegen/Common/Memory.h"
#include "compiler/Codegen/GPU/Mma/MmaMatmul.h"
#include "compiler/Dialect/Sizes.h"
#include "compiler/Schedule/GpuMma.h"

namespace stepwell {

namespace {

constexpr int64_t kRowWords = 32;
/// What one instruction takes along k.
constexpr int64_t kInstructionWords = 8;

class WarpgroupMatmul {
public:
  explicit WarpgroupMatmul(MmaMatmul &matmul)
      : matmul(matmul), b(matmul.b), schedule(matmul.schedule), stages(schedule.getStages()),
        consumers(schedule.getSubgroups()[0] * matmul.instruction.countLanes()),
        operands{describe(0), describe(1)}, items(matmul.countItems()),
        workgroups(min(items, matmul.chip.cores)) {}

  void run() {
    Workgroup::launch(b, workgroups, consumers + matmul.chip.subgroup, [&](Workgroup &workgroup) {
      for (Operand &operand : operands)
        operand.shared = workgroup.allocate(b.getI32Type(), stages * operand.stageWords).buffer;
      barriers = workgroup.allocate(b.getI32Type(), 4 * stages).buffer;
      Condition isProducer = equal(workgroup.thread, consumers);
      emitIf(b, isProducer, [&] {
        for (int64_t stage : llvm::seq(stages)) {
          sw::InitBarrierOp::create(b, barriers, getFull(stage), 1);
          sw::InitBarrierOp::create(b, barriers, getEmpty(stage), consumers / workgroup.lanes);
        }
      });
      workgroup.meet();
      emitIf(
          b, workgroup.thread < consumers,
          [&] { forEachItem(workgroup, &WarpgroupMatmul::consume); },
          [&] {
            emitIf(b, isProducer, [&] { forEachItem(workgroup, &WarpgroupMatmul::produce); });
          });
    });
  }

private:
  struct Operand : DenseOperand {
    Value buffer;
    /// As [batches, rows, columns].
    Values sizes;
    int64_t stageWords;
    Value shared;
  };

  /// The steps of an item. Step i is number `i + shift` of all that its workgroup takes.
  struct Steps {
    Index begin;
    Index end;
    Index shift;
  };

  Operand describe(size_t i) const {
    const TiledMatmul::Side &side = matmul.sides[i];
    Operand operand = {
        *findDenseOperand(matmul.contraction, schedule, i, matmul.instruction.factor)};
    std::array sizes = {product(getBatchSizes(operand)), side.wide.size, matmul.depth.size};
    if (!operand.isAlongK)
      std::swap(sizes[1], sizes[2]);
    Value tensor = lookThroughReshapes(matmul.contraction.getOperand(side.input));
    operand.buffer = viewFlat(b, getBuffer(tensor), product(sizes)).buffer;
    for (Index size : sizes)
      operand.sizes.push_back(size.get(b));
    operand.stageWords = side.extent * kRowWords;
    return operand;
  }

  SmallVector<Index> getBatchSizes(const DenseOperand &operand) const {
    return SmallVector<Index>(
        llvm::map_range(operand.batches, [&](int64_t loop) { return matmul.sizes[loop]; }));
  }

  Value getFull(Index turn) const { return (turn % stages * 4).get(b); }
  Value getEmpty(Index turn) const { return (turn % stages * 4 + 2).get(b); }

  void forEachItem(Workgroup &workgroup, void (WarpgroupMatmul::*run)(Workgroup &, Steps)) {
    emitFor(b, workgroup.number, items, workgroups, Index(0).get(b),
            [&](Index item, ValueRange taken) {
              auto [begin, end] = matmul.enterItem(item);
              Index shift = Index(b, taken.front()) - begin;
              (this->*run)(workgroup, {begin, end, shift});
              return Values{(end + shift).get(b)};
            });
  }

  /// Rows along k are one copy. Rows along m or n are a square for each 128 bytes of those.
  void copy(const Operand &operand, const TiledMatmul::Side &side, Index k, Index turn) const {
    Position batch(llvm::map_range(operand.batches, [&](int64_t i) { return matmul.loops[i]; }));
    Index flat = matmul.evaluator.math.flatten(batch, getBatchSizes(operand), 1).getFirst();
    int64_t rows = operand.isAlongK ? side.extent : schedule.getDepth();
    for (int64_t wide = 0; wide < side.extent; wide += rows) {
      Values position = {flat.get(b), (side.first + wide).get(b), k.get(b)};
      if (!operand.isAlongK)
        std::swap(position[1], position[2]);
      Value target = (turn % stages * operand.stageWords + wide * kRowWords).get(b);
      sw::CopyTileOp::create(b, operand.buffer, operand.sizes, position, operand.shared, target,
                             barriers, getFull(turn), rows, getBits(matmul.instruction.factor) / 8);
    }
  }

  void produce(Workgroup &, Steps steps) {
    emitFor(b, steps.begin, steps.end, 1, [&](Index step) {
      Index turn = step + steps.shift;
      // The first time round, this names the phase before the first, and so does not wait.
      sw::AwaitPhaseOp::create(b, barriers, getEmpty(turn), ((turn / stages + 1) % 2).get(b));
      sw::ArriveOp::create(b, barriers, getFull(turn),
                           4 * (operands[0].stageWords + operands[1].stageWords));
      for (auto [operand, side] : llvm::zip_equal(operands, matmul.sides))
        copy(operand, side, step * schedule.getDepth(), turn);
    });
  }

  Value multiply(Index firstRow, Index turn, Value sums) const {
    const MatrixInstruction &instruction = matmul.instruction;
    auto locate = [&](const Operand &operand, Index wide, int64_t k) {
      int64_t along = k * (operand.isAlongK ? kInstructionWords : instruction.k * kRowWords);
      return (turn % stages * operand.stageWords + wide * kRowWords + along).get(b);
    };
    auto getPitch = [&](const Operand &operand) {
      return operand.isAlongK ? nullptr : b.getI64IntegerAttr(schedule.getDepth() * kRowWords);
    };
    sw::FenceMmasOp::create(b);
    for (int64_t k : llvm::seq(kRowWords / kInstructionWords)) {
      Value lhs = locate(operands[0], firstRow, k);
      sums = sw::MmaAsyncOp::create(b, sums.getType(), instruction.name, operands[0].shared, lhs,
                                    operands[1].shared, locate(operands[1], 0, k), sums,
                                    getPitch(operands[0]), getPitch(operands[1]));
    }
    sw::CommitMmasOp::create(b);
    return sums;
  }

  void consume(Workgroup &workgroup, Steps steps) {
    MatrixCore core = matmul.makeCore(workgroup);
    Index firstRow = workgroup.thread / matmul.instruction.countLanes() * matmul.instruction.getM();
    Value zeros = core.makeZeros().front();
    Type type = zeros.getType();
    Condition isLeader = equal(workgroup.thread % workgroup.lanes, 0);
    auto release = [&](Condition condition, Index turn) {
      emitIf(b, condition, [&] { sw::ArriveOp::create(b, barriers, getEmpty(turn), 0); });
    };
    Values sums = emitFor(b, steps.begin, steps.end, 1, zeros, [&](Index step, ValueRange before) {
      Index turn = step + steps.shift;
      sw::AwaitPhaseOp::create(b, barriers, getFull(turn), (turn / stages % 2).get(b));
      Value after = sw::AwaitMmasOp::create(b, type, multiply(firstRow, turn, before.front()), 1);
      release(isLeader & (step > steps.begin), turn - 1);
      return Values{after};
    });
    Value done = sw::AwaitMmasOp::create(b, type, sums.front(), 0);
    release(isLeader, steps.end - 1 + steps.shift);
    matmul.finishItem(workgroup, core.unpack(done));
  }

  MmaMatmul &matmul;
  Emitter &b;
  sw::GpuMmaAttr schedule;
  int64_t stages;
  /// The threads that multiply.
  int64_t consumers;
  std::array<Operand, 2> operands;
  Index items;
  Index workgroups;
  Value barriers;
};

} // namespace

void launchWarpgroups(MmaMatmul &matmul) { WarpgroupMatmul(matmul).run(); }

} // namespace stepwell
