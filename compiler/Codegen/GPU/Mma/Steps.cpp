#include "compiler/Codegen/GPU/Mma/Steps.h"

#include "compiler/Dialect/Gpu.h"

namespace stepwell {

namespace {

class StepLoop {
public:
  StepLoop(Workgroup &workgroup, ArrayRef<StagedOperand> operands, Index begin, Index end)
      : workgroup(workgroup), b(workgroup.b), operands(operands), begin(begin), last(end - 1),
        count(end - begin), stages(operands.front().tile.shape.stages) {
    for (const StagedOperand &each : operands)
      fixed.push_back(each.along[1 - each.moving]->locate(each.first, each.tile.loading,
                                                          workgroup.thread, 1 - each.moving));
  }

  /// A step waits in registers while the one before it is multiplied. With two stages, one barrier
  /// a step is enough.
  Values runThroughRegisters(ValueRange initial, ComputeStep compute) {
    store(load(last, /*isInside=*/false), 0);
    Values state = emitFor(b, 0, count - 1, 1, initial, [&](Index turn, ValueRange before) {
      SmallVector<Values> next = load(begin + turn, /*isInside=*/true);
      // Or LLVM would wait for the loads at once, to spare their registers.
      sw::KeepOrderOp::create(b);
      Values after = compute(getStep(turn), turn % stages, before);
      sw::KeepOrderOp::create(b);
      if (stages == 1)
        workgroup.meet();
      store(next, (turn + 1) % stages);
      return after;
    });
    return compute(getStep(count - 1), (count - 1) % stages, state);
  }

  /// All stages but one are on their way. Each turn makes a group of copies, if only an empty one.
  Values runWithCopies(ValueRange initial, ComputeStep compute) {
    auto start = [&](Index turn) {
      bool isFirst = turn.is(0);
      emitIf(b, isFirst ? true : turn < count,
             [&] { copy(isFirst ? last : begin + turn - 1, !isFirst, turn % stages); });
      sw::CommitCopiesOp::create(b);
    };
    llvm::for_each(llvm::seq(stages - 1), start);
    return emitFor(b, 0, count, 1, initial, [&](Index turn, ValueRange before) {
      sw::AwaitCopiesOp::create(b, stages - 2);
      workgroup.meet();
      start(turn + (stages - 1));
      return compute(getStep(turn), turn % stages, before);
    });
  }

private:
  Index getStep(Index turn) const { return select(equal(turn, 0), last, begin + turn - 1); }

  std::array<Points, 2> locate(size_t number, Index step, bool isInside) const {
    const StagedOperand &operand = operands[number];
    int64_t moving = operand.moving;
    std::array points = {fixed[number], fixed[number]};
    points[moving] =
        operand.along[moving]->locate(step * operand.tile.shape.extents[moving],
                                      operand.tile.loading, workgroup.thread, moving, isInside);
    return points;
  }

  /// For each operand, its elements by rows.
  SmallVector<Values> load(Index step, bool isInside) const {
    SmallVector<Values> all;
    for (auto [number, operand] : llvm::enumerate(operands)) {
      auto [wide, deep] = locate(number, step, isInside);
      Values &elements = all.emplace_back();
      for (const Point &across : wide)
        for (const Point &along : deep)
          elements.push_back(along.zeroIfOutside(b, operand.read(across, along)));
    }
    return all;
  }

  void store(ArrayRef<Values> all, Index stage) const {
    for (auto [operand, elements] : llvm::zip_equal(operands, all)) {
      size_t length = operand.tile.loading.getOffsets(1).size();
      operand.tile.store(stage, [&](size_t i, size_t k) { return elements[i * length + k]; });
    }
    workgroup.meet();
  }

  void copy(Index step, bool isInside, Index stage) const {
    for (auto [number, operand] : llvm::enumerate(operands)) {
      auto [wide, deep] = locate(number, step, isInside);
      operand.tile.copy(stage, [&](size_t i, size_t k) {
        return std::pair(operand.read(wide[i], deep[k]), deep[k].isInside);
      });
    }
  }

  Workgroup &workgroup;
  Emitter &b;
  ArrayRef<StagedOperand> operands;
  Index begin;
  Index last;
  Index count;
  int64_t stages;
  SmallVector<Points> fixed;
};

} // namespace

Values runSteps(Workgroup &workgroup, ArrayRef<StagedOperand> operands, Index begin, Index end,
                ValueRange initial, ComputeStep compute) {
  StepLoop loop(workgroup, operands, begin, end);
  return operands.front().tile.shape.isCopied ? loop.runWithCopies(initial, compute)
                                              : loop.runThroughRegisters(initial, compute);
}

} // namespace stepwell
