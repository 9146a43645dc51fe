#include "compiler/Codegen/GPU/Mma/MatrixCore.h"
#include "compiler/Narrow/Bits.h"

#include "compiler/Codegen/Common/Vectors.h"
#include "compiler/Codegen/GPU/Sketches.h"

namespace stepwell {

MatrixCore::MatrixCore(Workgroup &workgroup, const MatrixInstruction &instruction,
                       std::array<int64_t, 2> subgroups, std::array<int64_t, 2> tile)
    : workgroup(workgroup), instruction(instruction), depth(instruction.k),
      operands{instruction.a, instruction.b}, layout(instruction.c), b(workgroup.b),
      isTurned(layout.registers.front().dimension == 0) {
  if (isTurned) {
    layout = layout.transpose();
    std::swap(operands[0], operands[1]);
  }
  // The order of k is free. So one read of 16 bytes can serve several instructions.
  int64_t run = operands[0].getRun(1);
  if (int64_t count = 128 / (run * getBits(instruction.factor));
      count > 1 && workgroup.chip.family == Family::Amdgpu) {
    for (TileLayout &operand : operands)
      operand = operand.repeatInRegisters(count, 1).interleave(1, run, depth, count);
    depth *= count;
  }

  for (int64_t side : {1, 0}) {
    places[side] = tile[side] / subgroups[side] / layout.getExtent(side);
    layout = layout.repeatInRegisters(places[side], side).repeatOnThreads(subgroups[side], side);
    operands[side] =
        operands[side].repeatInRegisters(places[side], 0).repeatOnThreads(subgroups[side], 0);
    operands[1 - side] = operands[1 - side].repeatOnThreads(subgroups[side], TileLayout::kCopies);
  }
  sketchLayout(b, isOpaque() ? "The sums, once read back from the driver's own layout" : "The sums",
               layout);
  if (instruction.operands == MatrixInstruction::Operands::Registers) {
    sketchLayout(b, "The lhs, as rows by k", operands[0]);
    sketchLayout(b, "The rhs, as columns by k", operands[1]);
  }
}

gpu::MMAMatrixType MatrixCore::getMatrixType(size_t side) const {
  int64_t m = instruction.getM();
  if (side == 2)
    return gpu::MMAMatrixType::get({m, m}, getSumType(b.getContext(), instruction.factor), "COp");
  Type element = instruction.factor == Factor::I8 ? Type(b.getIntegerType(8, /*isSigned=*/true))
                                                  : b.getF16Type();
  return side == 0 ? gpu::MMAMatrixType::get({m, depth}, element, "AOp")
                   : gpu::MMAMatrixType::get({depth, m}, element, "BOp");
}

Values MatrixCore::makeZeros() const {
  Type element = getSumType(b.getContext(), instruction.factor);
  Value zeros =
      isOpaque() ? gpu::SubgroupMmaConstantMatrixOp::create(b, getMatrixType(2), zeroOf(b, element))
                 : zeroOf(b, VectorType::get({instruction.c.countRegisters()}, element));
  return Values(places[0] * places[1], zeros);
}

void MatrixCore::multiply(MutableArrayRef<Value> sums, ArrayRef<Value> lhs,
                          ArrayRef<Value> rhs) const {
  if (isOpaque()) {
    for (auto [i, sum] : llvm::enumerate(sums))
      sum = gpu::SubgroupMmaComputeOp::create(b, sum.getType(), lhs[i / rhs.size()],
                                              rhs[i % rhs.size()], sum, UnitAttr(), UnitAttr());
    return;
  }
  int64_t count = depth / instruction.k;
  for (int64_t k : llvm::seq(count)) {
    auto cut = [&](ArrayRef<Value> words, int64_t side) {
      int64_t length =
          operands[side].countRegisters() / places[side] / count * getBits(instruction.factor) / 32;
      return Values(
          llvm::map_range(llvm::seq(std::ssize(words) / length / count), [&](int64_t place) {
            return joinVector(b, words.slice((place * count + k) * length, length));
          }));
    };
    Values rows = cut(lhs, 0);
    Values columns = cut(rhs, 1);
    for (auto [i, sum] : llvm::enumerate(sums)) {
      std::array factors = {rows[i / columns.size()], columns[i % columns.size()]};
      sum = sw::MmaOp::create(
          b, sum.getType(), instruction.name,
          ArrayRef<int64_t>{1, instruction.getM(), instruction.getN(), instruction.k},
          factors[isTurned], factors[!isTurned], sum, false, instruction.countLanes());
    }
  }
}

/// Each subgroup has two squares of shared memory, which it uses in turn.
Values MatrixCore::readBack(ValueRange matrices) const {
  const TileLayout &own = instruction.c;
  int64_t side = instruction.getM();
  Shared squares =
      workgroup.allocate(b.getI32Type(), 2 * side * side * workgroup.threads / workgroup.lanes);
  Type element = getSumType(b.getContext(), instruction.factor);
  Values sums;
  for (auto [i, matrix] : llvm::enumerate(matrices)) {
    Index corner =
        (workgroup.thread / workgroup.lanes * 2 + static_cast<int64_t>(i % 2)) * (side * side);
    gpu::SubgroupMmaStoreMatrixOp::create(b, matrix, squares.buffer, corner.get(b),
                                          b.getIndexAttr(side), UnitAttr());
    workgroup.meet();
    Index start =
        corner + own.getStart(workgroup.thread, 0) * side + own.getStart(workgroup.thread, 1);
    for (int64_t row : own.getOffsets(0))
      for (Value word : squares.loadWords(start + row * side, own.getRun(1)))
        sums.push_back(Bits(b, word).as(element));
  }
  return sums;
}

HeldTile MatrixCore::unpack(ValueRange sums) const {
  if (isOpaque())
    return {layout, readBack(sums)};
  HeldTile tile = {layout, {}};
  for (Value sum : sums)
    tile.values.append(splitVector(b, sum));
  return tile;
}

} // namespace stepwell
