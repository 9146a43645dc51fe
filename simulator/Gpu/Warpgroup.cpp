#include "simulator/Gpu/Warpgroup.h"

namespace stepwell::sim {

Factor SharedTile::read(const Bytes &memory, const MatrixInstruction &instruction,
                        MatrixInstruction::Operand operand, int64_t first) const {
  constexpr int64_t kChunkBytes = 16;
  bool isA = operand == MatrixInstruction::Operand::A;
  const MatrixElement &type = isA ? instruction.a : instruction.b;
  int64_t bits = type.element.bits, lines = isA ? instruction.m : instruction.n;
  if (isTransposed && bits != 16)
    illegal("only a tile of 16-bit elements may have its rows along m or n");
  // A descriptor drops the low bits of each, and the swizzle's pattern starts with an atom.
  for (int64_t bytes : {place, nextRows, nextColumns})
    requireAligned(bytes, kChunkBytes);
  if (swizzle > kChunkBytes)
    requireAligned(place - place % swizzle, 8 * swizzle);

  Factor factor(lines, instruction.k);
  int64_t rows = isTransposed ? instruction.k : lines, perChunk = 8 * kChunkBytes / bits;
  int64_t columns = isTransposed ? lines : instruction.k;
  auto readChunk = [&](int64_t row, int64_t column) {
    int64_t along = column * bits / 8;
    int64_t at = place + row / 8 * nextRows + row % 8 * swizzle + along / swizzle * nextColumns +
                 along % swizzle;
    ByteRun chunk = memory.read(applySwizzle(at, swizzle), kChunkBytes);
    for (int64_t i = 0; i < perChunk; ++i)
      factor.set(isTransposed ? column + i : row, isTransposed ? row : column + i, type,
                 chunk.getBits(i * bits, bits));
  };
  Workgroup &group = Workgroup::get();
  group.issue({first, kWarpgroupThreads, group.getState<MultiplyGroups>().getOpenEnd(), true}, [&] {
    for (int64_t row = 0; row < rows; ++row)
      for (int64_t column = 0; column < columns; column += perChunk)
        readChunk(row, column);
  });
  return factor;
}

} // namespace stepwell::sim
