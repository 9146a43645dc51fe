#include "compiler/Codegen/GPU/Mma/MmaMatmul.h"

#include "compiler/Codegen/Common/Memory.h"
#include "compiler/Codegen/GPU/Expand.h"
#include "compiler/Codegen/GPU/Mma/Steps.h"
#include "compiler/Dialect/ElementTypes.h"

namespace stepwell {

MmaMatmul::MmaMatmul(Evaluator &evaluator, sw::KernelOp kernel, sw::GpuMmaAttr schedule)
    : TiledMatmul(evaluator, getMainOp(kernel), schedule, schedule.getTile()), schedule(schedule),
      chip(getGpuChip(getTarget(kernel))),
      instruction(*findMatrixInstruction(chip, schedule.getInstruction())),
      resultBits(getStoredBits(getElementTypeOrSelf(getRootOp(kernel)->getResult(0)))) {
  if (schedule.getSplits() > 1)
    partialSums = allocateScratch(b, getSumType(b.getContext(), instruction.factor),
                                  countItems() * sides[0].extent * sides[1].extent);
}

std::pair<Index, Index> MmaMatmul::enterItem(Index number) {
  SmallVector<Index> at = delinearize(number, {schedule.getSplits(), countTiles()});
  split = at[0];
  enterTile(at[1], schedule.getBand());
  Split steps = {ceilDiv(depth.size, schedule.getDepth()), schedule.getSplits()};
  return {steps.begin(split), steps.end(split)};
}

MatrixCore MmaMatmul::makeCore(Workgroup &workgroup) const {
  ArrayRef<int64_t> subgroups = schedule.getSubgroups();
  return {workgroup, instruction, {subgroups[0], subgroups[1]}, {sides[0].extent, sides[1].extent}};
}

Index MmaMatmul::locatePartialSum(Index part, Index row, Index column) const {
  auto pad = [](const Side &side) { return roundUp(side.wide.size, side.extent); };
  return ((part * batches.size + batch) * pad(sides[0]) + row) * pad(sides[1]) + column;
}

void MmaMatmul::finishItem(Workgroup &workgroup, const HeldTile &sums) {
  Index thread = workgroup.thread;
  if (schedule.getSplits() == 1) {
    HeldTile tile = sums.coalesced(workgroup, resultBits, sides[1].wide.limitRun(sides[1].extent));
    return finish(tile.layout, thread, tile.values);
  }
  HeldTile tile = sums.coalesced(workgroup, 32, sides[1].extent);
  Index top = sides[0].first + tile.layout.getStart(thread, 0);
  Index left = sides[1].first + tile.layout.getStart(thread, 1);
  for (int64_t row : tile.layout.getOffsets(0)) {
    Index start = locatePartialSum(split, top + row, left);
    for (int64_t column : tile.layout.getOffsets(1))
      storeAt(evaluator.math, b, tile.at(row, column), partialSums, start + column, {});
  }
}

void MmaMatmul::addSplits() {
  if (schedule.getSplits() == 1)
    return;
  SmallVector<Index> counts = {batches.size, sides[0].wide.size, sides[1].wide.size};
  launchEach(b, product(counts), GpuFeatures().threads, [&](Index item) {
    SmallVector<Index> at = delinearize(item, counts);
    batches.locateRun(batch = at[0], 1).front().enter(loops);
    for (auto [i, side] : llvm::enumerate(sides))
      side.wide.locateRun(at[i + 1], 1).front().enter(loops);
    Value sum;
    for (int64_t part : llvm::seq(schedule.getSplits())) {
      Value own = loadAt(evaluator.math, b, partialSums, locatePartialSum(part, at[1], at[2]), {});
      sum = sum ? add(b, sum, own) : own;
    }
    finish(sum);
  });
}

/// Gives each die a range of the items, so that neighbours among them share a cache.
static Index spreadOverDies(Index number, Index count, int64_t dies) {
  Index whole = roundDown(count, dies);
  Index moved = number % dies * (whole / dies) + number / dies;
  return whole.isSameAs(count) ? moved : select(number < whole, moved, number);
}

static StagedOperand stage(MmaMatmul &matmul, const MatrixCore &core, size_t i) {
  sw::GpuMmaAttr schedule = matmul.schedule;
  const TiledMatmul::Side &side = matmul.sides[i];
  StagedTile::Shape shape = {{side.extent, schedule.getDepth()},
                             matmul.contraction.isContiguous(schedule.getK(), side.input) ? 1 : 0,
                             schedule.getStages(),
                             schedule.getAsynchronous()};
  auto read = [&](const Point &across, const Point &along) {
    across.enter(matmul.loops);
    along.enter(matmul.loops);
    return matmul.read(side, getType(matmul.b.getContext(), matmul.instruction.factor));
  };
  return {{core, i, shape}, {&side.wide, &matmul.depth}, 1, side.first, read};
}

/// Reads each row of places while the one before it is multiplied, so that only two are held.
static void multiplyByRows(const MatrixCore &core, ArrayRef<StagedOperand> operands, Index stage,
                           MutableArrayRef<Value> sums) {
  auto [rows, columns] = core.places;
  Values rhs = operands[1].tile.read(stage, 0);
  Values next = operands[0].tile.read(stage, 0, 0, rows);
  for (int64_t row : llvm::seq(rows)) {
    Values lhs = next;
    if (row + 1 < rows) {
      next = operands[0].tile.read(stage, 0, row + 1, rows);
      sw::KeepOrderOp::create(core.workgroup.b);
    }
    core.multiply(sums.slice(row * columns, columns), lhs, rhs);
    if (row + 2 < rows)
      sw::KeepOrderOp::create(core.workgroup.b);
  }
}

static void multiplyStep(const MatrixCore &core, ArrayRef<StagedOperand> operands, Index stage,
                         MutableArrayRef<Value> sums) {
  int64_t depth = operands[0].tile.shape.extents[1];
  // In a longer step, the reads for the next k are what overlaps with the products.
  if (depth == core.depth)
    return multiplyByRows(core, operands, stage, sums);
  for (int64_t k = 0; k < depth; k += core.depth) {
    Values lhs = operands[0].tile.read(stage, k);
    core.multiply(sums, lhs, operands[1].tile.read(stage, k));
  }
}

static void launchSubgroups(MmaMatmul &matmul) {
  sw::GpuMmaAttr schedule = matmul.schedule;
  Emitter &b = matmul.b;
  int64_t threads = llvm::product_of(schedule.getSubgroups()) * matmul.chip.subgroup;
  Index count = matmul.countItems();
  Workgroup::launch(b, count, threads, [&](Workgroup &workgroup) {
    auto [begin, end] = matmul.enterItem(spreadOverDies(workgroup.number, count, matmul.chip.dies));
    MatrixCore core = matmul.makeCore(workgroup);
    Values zeros = core.makeZeros();
    auto multiply = [&] {
      std::array operands = {stage(matmul, core, 0), stage(matmul, core, 1)};
      return runSteps(workgroup, operands, begin, end, zeros, [&](Index, Index at, Values sums) {
        multiplyStep(core, operands, at, sums);
        return sums;
      });
    };
    matmul.finishItem(workgroup, core.unpack(emitIf(b, matmul.depth.size > 0, multiply, zeros)));
  });
}

void expand(Evaluator &evaluator, sw::KernelOp kernel, sw::GpuMmaAttr schedule) {
  MmaMatmul matmul(evaluator, kernel, schedule);
  if (matmul.instruction.operands == MatrixInstruction::Operands::Shared)
    launchWarpgroups(matmul);
  else
    launchSubgroups(matmul);
  matmul.addSplits();
}

} // namespace stepwell
