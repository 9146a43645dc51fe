// Gives each `aie.tile` its place. A logical core takes the next free one. A logical memory tile or
// shim takes the one nearest to its peers that has channels to spare, which it may share.

#include "compiler/Dialect/Aie/Aie.h"
#include "simulator/Npu/Design.h"

namespace stepwell::sim::npu {
namespace {

/// The channels that FIFOs take of a tile, and the tiles at their other ends.
struct Demand {
  int64_t inputs = 0;
  int64_t outputs = 0;
  SmallVector<Value> peers;
};

} // namespace

static Demand findDemand(Value tile) {
  Demand demand;
  for (OpOperand &use : tile.getUses()) {
    if (!isa<aie::ObjectFifoOp, aie::FlowOp>(use.getOwner()))
      continue;
    ++(use.getOperandNumber() == 0 ? demand.outputs : demand.inputs);
    llvm::append_range(demand.peers, use.getOwner()->getOperands());
  }
  return demand;
}

/// The rows that a tile may lie in: the first, and one past the last.
static std::pair<int64_t, int64_t> getRows(aie::TileOp op) {
  if (op.getRow() >= 0)
    return {op.getRow(), op.getRow() + 1};
  StringRef kind = op.getKind().value_or("CoreTile");
  if (kind == "CoreTile")
    return {kFirstCoreRow, kRows};
  int64_t row = kind == "MemTile" ? kMemoryRow : kShimRow;
  return {row, row + 1};
}

static Place choosePlace(Design &design, aie::TileOp op, const Demand &own,
                         const std::map<Place, Demand> &taken) {
  std::optional<std::pair<int64_t, Place>> best;
  auto [firstRow, endRow] = getRows(op);
  for (int64_t column : llvm::seq(design.chip.columns))
    for (int64_t row : llvm::seq(firstRow, endRow)) {
      auto others = taken.find({column, row});
      bool isShared = others != taken.end();
      int64_t channels = Tile(column, row).limits.channels;
      if ((op.getColumn() >= 0 && op.getColumn() != column) ||
          (isShared && (row >= kFirstCoreRow || own.inputs + others->second.inputs > channels ||
                        own.outputs + others->second.outputs > channels)))
        continue;
      // A memory tile that is shared has less memory and fewer descriptors for each.
      int64_t cost = isShared && row == kMemoryRow ? 1000 : 0;
      for (Value peer : own.peers)
        if (Tile *placed = design.tileOf.lookup(peer); placed && row < kFirstCoreRow)
          cost += std::abs(placed->column - column);
      if (!best || cost < best->first)
        best = {cost, {column, row}};
    }
  if (!best)
    refuse(op, "no " + Tile(0, firstRow).limits.name + " of " +
                   cast<aie::DeviceOp>(design.device).getChip() + " is left for this one");
  return best->second;
}

void placeTiles(Design &design) {
  auto isPlaced = [](aie::TileOp op) { return op.getColumn() >= 0 && op.getRow() >= 0; };
  // From the top down, so that a tile's peers have their places.
  std::multimap<int64_t, aie::TileOp, std::greater<>> ops;
  design.device->walk(
      [&](aie::TileOp op) { ops.emplace(isPlaced(op) ? INT64_MAX : getRows(op).first, op); });
  std::map<Place, Demand> taken;
  for (aie::TileOp op : llvm::make_second_range(ops)) {
    Demand own = findDemand(op);
    Place place =
        isPlaced(op) ? Place(op.getColumn(), op.getRow()) : choosePlace(design, op, own, taken);
    design.tileOf[op] = &design.getTile(place.first, place.second, op);
    taken[place].inputs += own.inputs;
    taken[place].outputs += own.outputs;
  }
}

} // namespace stepwell::sim::npu
