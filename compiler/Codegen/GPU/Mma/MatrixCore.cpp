#include "compiler/Codegen/GPU/Mma/MatrixCore.h"

#include "compiler/Codegen/Common/Vectors.h"

namespace stepwell {

MatrixCore::MatrixCore(Workgroup &workgroup, const MatrixInstruction &instruction,
                       std::array<int64_t, 2> subgroups, std::array<int64_t, 2> tile)
    : depth(instruction.k), operands{instruction.a, instruction.b}, layout(instruction.c),
      b(workgroup.b), instruction(instruction), isTurned(layout.registers.front().dimension == 0) {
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
}

Values MatrixCore::makeZeros() const {
  Type element = getSumType(b.getContext(), instruction.factor);
  return Values(places[0] * places[1],
                zeroOf(b, VectorType::get({instruction.c.countRegisters()}, element)));
}

void MatrixCore::multiply(MutableArrayRef<Value> sums, ArrayRef<Value> lhs,
                          ArrayRef<Value> rhs) const {
  int64_t count = depth / instruction.k;
  for (int64_t k : llvm::seq(count)) {
    auto cut = [&](ArrayRef<Value> words, int64_t side) {
      int64_t length = std::ssize(words) / places[side] / count;
      return Values(llvm::map_range(llvm::seq(places[side]), [&](int64_t place) {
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

HeldTile MatrixCore::unpack(ValueRange sums) const {
  HeldTile tile = {layout, {}};
  for (Value sum : sums)
    tile.values.append(splitVector(b, sum));
  return tile;
}

} // namespace stepwell
