// The ops of the sequence that speak in addresses and fields. The registers of locks and of task
// queues are modelled, those of the hardware's own tracing are ignored, and any other is refused.

#include "compiler/Dialect/Aie/Aie.h"
#include "simulator/Npu/Chains.h"
#include "simulator/Npu/Controller.h"

namespace stepwell::sim::npu {
namespace {

/// Offsets inside a tile.
struct RegisterMap {
  int64_t locks;
  /// Each channel has a control register and then its queue. MM2S channels follow those of S2MM.
  int64_t channels;
  /// Timers, events, counters and trace units: the first of each 4 KiB, and zero for none.
  std::array<int64_t, 4> tracing;
  /// The events of the switch.
  int64_t switchEvents;
};

} // namespace

// From aie-rt, xaiemlgbl_params.h.
constexpr RegisterMap kShimRegisters = {
    .locks = 0x14000, .channels = 0x1D200, .tracing = {0x31000, 0x34000}, .switchEvents = 0x3FF00};
constexpr RegisterMap kMemoryRegisters = {
    .locks = 0xC0000, .channels = 0xA0600, .tracing = {0x91000, 0x94000}, .switchEvents = 0xB0F00};
constexpr RegisterMap kCoreRegisters = {.locks = 0x1F000,
                                        .channels = 0x1DE00,
                                        .tracing = {0x11000, 0x14000, 0x31000, 0x34000},
                                        .switchEvents = 0x3FF00};
constexpr int64_t kShimDescriptors = 0x1D000;
constexpr int64_t kDescriptorBytes = 0x20;
constexpr int64_t kLockBytes = 0x10;
constexpr int kColumnShift = 25;
constexpr int kRowShift = 20;
constexpr int64_t kOffsetMask = (1 << kRowShift) - 1;

static void writeMemory(const Array &array, int64_t byte, uint32_t value, uint32_t mask) {
  Buffer &buffer = *array.buffer;
  buffer.checkAccess(8 * byte, 8 * (byte + kWordBytes), /*isWrite=*/true);
  for (auto [plane, bits] : {std::pair(buffer.bytes, value), {buffer.undefined, 0}}) {
    uint32_t word = 0;
    std::memcpy(&word, plane + byte, kWordBytes);
    word = (word & ~mask) | (bits & mask);
    std::memcpy(plane + byte, &word, kWordBytes);
  }
}

void Controller::writeRegister(Process &process, Tile &tile, int64_t offset, uint32_t value,
                               uint32_t mask) {
  Operation *op = process.thread.op;
  const RegisterMap &map = tile.isShim()   ? kShimRegisters
                           : tile.isCore() ? kCoreRegisters
                                           : kMemoryRegisters;
  auto isIn = [&](int64_t first, int64_t bytes) {
    return offset >= first && offset < first + bytes;
  };
  for (auto &[declared, buffer] : design.buffers)
    if (int64_t first = getInteger(declared.getDefiningOp(), "address", -1);
        buffer.tile == &tile && first >= 0 && isIn(first, buffer.array.buffer->size))
      return writeMemory(buffer.array, offset - first, value, mask);
  if (isIn(map.locks, tile.limits.locks * kLockBytes)) {
    Lock &lock = design.getLock(tile, (offset - map.locks) / kLockBytes, op);
    return lock.set((lock.value & ~mask) | (value & mask), op);
  }
  if (isIn(map.channels, 2 * tile.limits.channels * 2 * kWordBytes)) {
    int64_t word = (offset - map.channels) / kWordBytes, number = word / 2;
    // Bits 8 and up of a control register say where tokens go, and the rest reset or pause.
    if (word % 2 == 1)
      return pushRaw(process,
                     design.getChannel(tile, number >= tile.limits.channels,
                                       number % tile.limits.channels, op),
                     value & 0x3F, (value >> 16 & 0xFF) + 1, value >> 31 != 0);
    if ((value & mask & 0xFF) == 0)
      return;
  }
  if (isIn(map.switchEvents, 2 * kWordBytes) ||
      llvm::any_of(map.tracing, [&](int64_t first) { return first != 0 && isIn(first, 0x1000); }))
    return;
  unsupported("the NPU simulator does not model this write to offset 0x" + llvm::utohexstr(offset) +
              " of " + tile.describe() +
              (offset < tile.limits.memoryBytes ? ", where no buffer has its `address`" : ""));
}

void Controller::writeWord(Process &process, Operation *op, int64_t address, int64_t number,
                           uint32_t value, uint32_t mask) {
  address = static_cast<uint32_t>(address);
  if (auto name = op->getAttrOfType<FlatSymbolRefAttr>("buffer")) {
    for (auto &[declared, buffer] : design.buffers)
      if (declared.getDefiningOp<aie::BufferOp>().getSymName() == name.getValue())
        return writeMemory(buffer.array, kWordBytes * (address + number), value, mask);
    illegal("there is no buffer @" + name.getValue());
  }
  Tile &tile = design.getTile(getInteger(op, "column", address >> kColumnShift),
                              getInteger(op, "row", address >> kRowShift & 0x1F), op);
  writeRegister(process, tile, (address & kOffsetMask) + kWordBytes * number, value, mask);
}

void Controller::writeRawDescriptor(Process &process, Operation *op) {
  Tile &tile = design.getTile(getInteger(op, "column"), getInteger(op, "row"), op);
  if (!tile.isShim() || getInteger(op, "lock_acq_enable") != 0 ||
      getInteger(op, "lock_rel_val") != 0)
    unsupported("the NPU simulator models raw descriptors only on shim tiles, and without locks");
  int64_t id = getInteger(op, "bd_id");
  if (id < 0 || id >= tile.limits.descriptors)
    illegal(tile.describe() + " needs buffer descriptor " + Twine(id) + ", but has " +
            Twine(tile.limits.descriptors) + ", numbered from 0");
  process.spend(kControllerCycles);
  requireIdle(tile, id, op);
  // Before address patches, the descriptor named its argument.
  rawDescriptors[{tile.column, id}] = {op, getInteger(op, "ddr_id", -1),
                                       getInteger(op, "buffer_offset")};
}

void Controller::patchAddress(Operation *op, int64_t byte) {
  int64_t address = getInteger(op, "addr"), offset = (address & kOffsetMask) - kShimDescriptors;
  auto found = rawDescriptors.find({address >> kColumnShift, offset / kDescriptorBytes});
  if (offset % kDescriptorBytes != kWordBytes || found == rawDescriptors.end())
    illegal("0x" + llvm::utohexstr(address) +
            " is not the address field of a descriptor that 'aiex.npu.writebd' has filled");
  found->second.argument = getInteger(op, "arg_idx");
  found->second.byte = byte;
}

Descriptor Controller::decode(const Channel &channel, const RawDescriptor &raw) const {
  if (raw.argument < 0 || raw.argument >= std::ssize(arguments) ||
      !arguments[raw.argument].array.buffer || raw.byte % kWordBytes != 0)
    refuse(raw.op, "this descriptor points at no whole word of a buffer of the sequence");
  auto get = [&](StringRef field) { return getInteger(raw.op, field); };
  Transfer transfer = transferWhole(arguments[raw.argument].array);
  transfer.elementBits = 8 * kWordBytes;
  transfer.offset = raw.byte / kWordBytes;
  transfer.length = get("buffer_length");
  // Strides are held less one. The first dimension with no size takes the rest of the length.
  int64_t rest = std::max<int64_t>(transfer.length, 1);
  for (std::string name : {"d0", "d1", "d2"}) {
    int64_t size = name == "d2" ? 0 : get(name + "_size");
    transfer.axes.insert(transfer.axes.begin(),
                         {size > 0 ? size : rest, get(name + "_stride") + 1});
    if (size <= 0)
      break;
    rest = llvm::divideCeilSigned(rest, size);
  }
  transfer.iteration = {get("iteration_size") + 1, get("iteration_stride") + 1};
  Descriptor descriptor(raw.op, channel, transfer);
  descriptor.currentIteration = llvm::mod(get("iteration_current"), descriptor.iteration.size);
  if (get("enable_packet") != 0)
    setPacket(descriptor, get("packet_type"), get("packet_id"));
  return descriptor;
}

void Controller::pushRaw(Process &process, Channel &channel, int64_t id, int64_t runs,
                         bool issuesToken) {
  Operation *op = process.thread.op;
  Tile &tile = channel.tile;
  auto findRaw = [&](int64_t number) {
    return tile.isShim() ? rawDescriptors.find({tile.column, number}) : rawDescriptors.end();
  };
  if (findRaw(id) == rawDescriptors.end()) {
    if (id < 0 || id >= tile.limits.descriptors || !tile.slots[id].chain ||
        tile.slots[id].position != 0 || tile.slots[id].chain->descriptors.front().id != id)
      illegal("no chain starts at buffer descriptor " + Twine(id) + " of " + tile.describe());
    return push(process, channel, {tile.slots[id].chain, runs, issuesToken, op});
  }
  // It waits for the hardware's trace, which is not modelled.
  if (!channel.isSender && channel.senders.empty() && !issuesToken)
    return;
  auto chain = std::make_shared<Chain>();
  for (SmallVector<int64_t> ids = {id}; chain->descriptors.size() < ids.size();) {
    auto found = findRaw(ids.back());
    if (found == rawDescriptors.end())
      illegal("buffer descriptor " + Twine(ids.back()) + " of " + tile.describe() +
              " is not filled");
    Descriptor &descriptor = chain->descriptors.emplace_back(decode(channel, found->second));
    descriptor.id = ids.back();
    tile.slots[ids.back()] = {chain, ids.size() - 1, true};
    if (getInteger(descriptor.op, "use_next_bd") == 0)
      break;
    int64_t next = getInteger(descriptor.op, "next_bd");
    descriptor.next = llvm::find(ids, next) - ids.begin();
    if (descriptor.next == ids.size())
      ids.push_back(next);
  }
  push(process, channel, {chain, runs, issuesToken, op});
}

} // namespace stepwell::sim::npu
