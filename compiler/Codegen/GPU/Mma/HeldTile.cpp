#include "compiler/Codegen/GPU/Mma/HeldTile.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace stepwell {

using Digit = TileLayout::Digit;

Value HeldTile::at(int64_t row, int64_t column) const {
  int64_t number = 0;
  int64_t below = 1;
  for (const Digit &digit : layout.registers) {
    number += (digit.dimension == 0 ? row : column) / digit.stride % digit.size * below;
    below *= digit.size;
  }
  return values[number];
}

HeldTile HeldTile::sorted() const {
  HeldTile other = {layout.inBits(), {}};
  std::ranges::sort(other.layout.registers, {},
                    [](const Digit &bit) { return std::pair(-bit.dimension, bit.stride); });
  for (int64_t row : other.layout.getOffsets(0))
    for (int64_t column : other.layout.getOffsets(1))
      other.values.push_back(at(row, column));
  return other;
}

/// Swaps a bit of the lane's number with one of the register's. Of each pair of registers, a lane
/// keeps the one whose bit is its own.
static void trade(Workgroup &workgroup, HeldTile &tile, size_t laneBit, size_t registerBit) {
  Emitter &b = workgroup.b;
  int64_t distance = int64_t{1} << laneBit;
  Value isUpper = equal(workgroup.thread / distance % 2, 1).get(b);
  auto pick = [&](Value x, Value y) -> Value { return arith::SelectOp::create(b, isUpper, x, y); };
  for (size_t i : llvm::seq(tile.values.size())) {
    if (i >> registerBit & 1)
      continue;
    Value &low = tile.values[i];
    Value &high = tile.values[i | size_t{1} << registerBit];
    Value received = workgroup.shuffle(pick(low, high), distance);
    low = pick(received, low);
    high = pick(high, received);
  }
  std::swap(tile.layout.threads[laneBit], tile.layout.registers[registerBit]);
}

HeldTile HeldTile::coalesced(Workgroup &workgroup, int64_t bits, int64_t longest) const {
  constexpr int64_t kSectorBits = 256;
  HeldTile tile = {layout.inBits(), values};
  int64_t lanes = layout.countLanesAlong(1, workgroup.lanes);
  int64_t run = std::min({kSectorBits / bits / lanes, std::ssize(layout.getOffsets(1)), longest});
  for (size_t laneBit : llvm::seq(llvm::Log2_64(workgroup.lanes))) {
    const Digit &own = tile.layout.threads[laneBit];
    const Digit *other = llvm::find_if(tile.layout.registers, [&](const Digit &bit) {
      return bit.dimension == 1 && bit.stride >= run && bit.stride < run * lanes;
    });
    if (own.dimension == 1 && own.stride < run && other != tile.layout.registers.end())
      trade(workgroup, tile, laneBit, other - tile.layout.registers.begin());
  }
  return tile.sorted();
}

} // namespace stepwell
