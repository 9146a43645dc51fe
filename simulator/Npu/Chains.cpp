#include "simulator/Npu/Chains.h"

#include "compiler/Dialect/Aie/Aie.h"

namespace stepwell::sim::npu {

static void requireReach(const Channel &channel, const Tile &other, StringRef what, Operation *op) {
  const Tile &own = channel.tile;
  bool isNeighbour = own.row == kMemoryRow && other.row == kMemoryRow &&
                     std::abs(own.column - other.column) == 1 && channel.index < kFarChannels;
  if (&own != &other && !isNeighbour)
    refuse(op, channel.describe() + " cannot reach " + what + " of " + other.describe());
}

Transfer beginTransfer(Design &design, const Channel &channel, Value value, const Array &buffer,
                       Operation *op) {
  Transfer transfer = transferWhole(buffer);
  if (auto found = design.buffers.find(value); found != design.buffers.end())
    requireReach(channel, *found->second.tile, "the memory", op);
  else if (!channel.tile.isShim())
    refuse(op, channel.describe() + " cannot reach the host's memory: only a shim tile can");
  // A view of an argument only moves the start.
  else if (value.getDefiningOp() && buffer.buffer)
    transfer.room =
        buffer.buffer->size - buffer.origin - buffer.offset * buffer.element.stride() / 8;
  else if (!buffer.isDense())
    refuse(op, "a buffer of the host must be dense");
  return transfer;
}

void setPacket(Descriptor &descriptor, int64_t type, int64_t id) {
  if (id < 0 || id >= kPacketIds || type < 0 || type > 7)
    refuse(descriptor.op, "a packet's id runs from 0 to " + Twine(kPacketIds - 1) +
                              " and its type from 0 to 7, but they are " + Twine(id) + " and " +
                              Twine(type));
  descriptor.packetId = id;
  descriptor.packetType = type;
}

static int64_t readOneField(Attribute attribute, StringRef key, int64_t absent) {
  SmallVector<int64_t> numbers = aie::readField(attribute, key);
  return numbers.empty() ? absent : numbers.front();
}

void setPacket(Descriptor &descriptor, Attribute packet) {
  if (packet)
    setPacket(descriptor, readOneField(packet, "pkt_type", 0), readOneField(packet, "pkt_id", 0));
}

void setId(Descriptor &descriptor, const Channel &channel, int64_t id) {
  auto [first, end] = channel.tile.getDescriptorRange(channel);
  if (id < first || id >= end)
    refuse(descriptor.op, channel.describe() + " needs buffer descriptor " + Twine(id) +
                              ", but has the " + Twine(end - first) + " from " + Twine(first) +
                              " to " + Twine(end - 1));
  descriptor.id = id;
}

/// In the sequence, the outermost of four dimensions is the iteration, unless the tile has a fourth
/// and the length goes on into it.
static bool isIterating(const Channel &channel, aie::DmaBdOp op, const Transfer &transfer) {
  ArrayRef<Axis> axes = transfer.axes;
  if (axes.size() != 4 || !isa<aie::ConfigureTaskOp, aie::ConfigureTaskForOp>(op->getParentOp()))
    return false;
  return channel.tile.limits.dimensions < 4 ||
         transfer.length == countElements({axes[1].size, axes[2].size, axes[3].size});
}

static Descriptor readTransfer(Design &design, const Channel &channel, aie::DmaBdOp op,
                               const Operands &operands) {
  auto numbers = llvm::map_to_vector(aie::getNumbers(op), operands.getNumber);
  Transfer transfer =
      beginTransfer(design, channel, op.getBuffer(), operands.getBuffer(op.getBuffer()), op);
  bool hasLength = op.getNumbers()[1] != -1;
  transfer.offset = numbers[0];
  transfer.length = hasLength ? numbers[1] : transfer.length;
  transfer.axes = getAxes(ArrayRef(numbers).drop_front(2), op.getPadding());
  Attribute iteration = op->getAttr("iteration");
  if (iteration) {
    transfer.iteration = {readOneField(iteration, "size", 1), readOneField(iteration, "stride", 0)};
  } else if (isIterating(channel, op, transfer)) {
    transfer.iteration = transfer.axes.front();
    transfer.axes.erase(transfer.axes.begin());
    if (!hasLength)
      transfer.length = countElements({numbers[4], numbers[6], numbers[8]});
  }
  Descriptor descriptor(op, channel, transfer);
  descriptor.currentIteration = readOneField(iteration, "current", 0);
  if (descriptor.currentIteration < 0 || descriptor.currentIteration >= descriptor.iteration.size)
    refuse(op, "the current iteration must be one of the " + Twine(descriptor.iteration.size));
  // A descriptor's value is that of an element, and a channel's that of a word.
  auto pad = static_cast<uint32_t>(getInteger(op, "pad_value"));
  for (int64_t bit = 0; bit < 32; bit += transfer.elementBits)
    descriptor.padValue |= pad << std::max<int64_t>(32 - transfer.elementBits, 0) >> bit;
  setPacket(descriptor, op->getAttr("packet"));
  if (op->hasAttr("bd_id"))
    setId(descriptor, channel, getInteger(op, "bd_id"));
  return descriptor;
}

static Descriptor readBlock(Design &design, const Channel &channel, Block &block,
                            const Operands &operands) {
  auto transfers = block.getOps<aie::DmaBdOp>();
  if (!llvm::hasSingleElement(transfers))
    refuse(block.empty() ? block.getParentOp() : &block.front(),
           "each block of a chain must hold one 'aie.dma_bd'");
  std::optional<Descriptor> descriptor;
  blame(*transfers.begin(),
        [&] { descriptor = readTransfer(design, channel, *transfers.begin(), operands); });
  for (auto packet : block.getOps<aie::BdPacketOp>())
    setPacket(*descriptor, packet.getPacketType(), packet.getPacketId());
  for (auto op : block.getOps<aie::UseLockOp>()) {
    Lock &lock = design.getLock(op.getLock(), op);
    requireReach(channel, lock.tile, "the locks", op);
    int64_t amount = operands.getNumber(aie::getNumbers(op).front());
    if (amount < 0 || amount > kLargestLockValue)
      refuse(op, "the amount is " + Twine(amount) + ", but a lock holds 0 to " +
                     Twine(kLargestLockValue));
    auto &uses = op.getAction() == "Release" ? descriptor->releases : descriptor->acquires;
    if (!uses.empty())
      refuse(op, "a buffer descriptor can acquire one lock and release one");
    if (getInteger(op, "acq_en", 1) != 0 || op.getAction() == "Release")
      uses.push_back({&lock, amount, op.getAction() == "Acquire"});
  }
  return *descriptor;
}

std::shared_ptr<Chain> readChain(Design &design, const Channel &channel, Block &first,
                                 const Operands &operands) {
  auto chain = std::make_shared<Chain>();
  SmallVector<Block *> blocks = {&first};
  for (size_t i = 0; i < blocks.size(); ++i) {
    chain->descriptors.push_back(readBlock(design, channel, *blocks[i], operands));
    auto link = dyn_cast<aie::NextBdOp>(blocks[i]->back());
    if (!link || link.getNext()->getOps<aie::DmaBdOp>().empty())
      break;
    if (!llvm::is_contained(blocks, link.getNext()))
      blocks.push_back(link.getNext());
    chain->descriptors.back().next = llvm::find(blocks, link.getNext()) - blocks.begin();
  }
  return chain;
}

static void startStatic(Design &design, Tile &tile, Operation *op) {
  auto getNumber = [&](OpFoldResult number) {
    std::optional<int64_t> constant = getConstantIntValue(number);
    if (!constant)
      illegal("a descriptor outside the runtime sequence can have only constants");
    return *constant;
  };
  auto getBuffer = [&](Value value) {
    if (!design.buffers.contains(value))
      illegal("a descriptor outside the runtime sequence must use an 'aie.buffer'");
    return design.buffers[value].array;
  };
  if (getInteger(op, "out_of_order") != 0)
    refuse(op, "the NPU simulator does not model channels that receive out of order");
  Channel &channel = design.getChannel(tile, op->getAttrOfType<StringAttr>("direction") == "MM2S",
                                       getInteger(op, "channel"), op);
  auto chain = std::make_shared<Chain>();
  if (auto start = dyn_cast<aie::DmaStartOp>(op)) {
    chain = readChain(design, channel, *start.getFirst(), {getNumber, getBuffer});
  } else {
    for (Region &region : op->getRegions())
      chain->descriptors.push_back(
          readBlock(design, channel, region.front(), {getNumber, getBuffer}));
    chain->link(/*isRing=*/getInteger(op, "loop", 1) != 0);
  }
  for (Descriptor &descriptor : chain->descriptors)
    descriptor.padValue = getInteger(op, "pad_value", descriptor.padValue);
  if (!chain->descriptors.empty())
    design.start(channel, {chain, getInteger(op, "repeat_count") + 1, false, op});
}

void readStaticDmas(Design &design) {
  for (Operation &dma : design.device->getRegion(0).front()) {
    if (!isa<aie::MemOp, aie::MemTileDmaOp, aie::ShimDmaOp>(dma) || dma.getRegion(0).empty())
      continue;
    Tile &tile = design.getTile(dma.getOperand(0), &dma);
    // Tasks are queued in the order in which control reaches them.
    DenseSet<Block *> seen;
    for (Block *block = &dma.getRegion(0).front(); block && seen.insert(block).second;) {
      for (Operation &op : *block)
        if (isa<aie::DmaOp, aie::DmaStartOp>(op))
          blame(&op, [&] { startStatic(design, tile, &op); });
      auto start = dyn_cast<aie::DmaStartOp>(block->back());
      block = start ? start.getNext() : nullptr;
    }
  }
}

} // namespace stepwell::sim::npu
