#include "simulator/Npu/Design.h"

#include "compiler/Dialect/Aie/Aie.h"
#include "simulator/Interpreter/Constants.h"
#include "simulator/Npu/Kernels.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace stepwell::sim::npu {

void blame(Operation *op, function_ref<void()> action) {
  try {
    action();
  } catch (Fault &fault) {
    if (!fault.op)
      fault.op = op;
    throw;
  }
}

int64_t getInteger(Operation *op, StringRef name, int64_t absent) {
  Attribute attribute = op->getAttr(name);
  if (!attribute || isa<UnitAttr>(attribute))
    return attribute ? 1 : absent;
  auto number = dyn_cast<IntegerAttr>(attribute);
  if (!number || !number.getValue().isSignedIntN(40))
    refuse(op, "the attribute '" + name + "' must be an integer of at most 40 bits");
  bool isUnsigned = isa<BoolAttr>(number) || number.getType().isUnsignedInteger();
  return isUnsigned ? number.getValue().getZExtValue() : number.getValue().getSExtValue();
}

Array describeBuffer(Type type) {
  auto memref = cast<MemRefType>(type);
  if (!memref.getLayout().isIdentity())
    unsupported("a tile cannot hold " + formatType(type) + ", which has a layout");
  return {.element = Element::in(type),
          .sizes = Sizes(memref.getShape()),
          .strides = getDenseStrides(memref.getShape())};
}

void walkWithCallees(Operation *op, Operation *kernels, function_ref<void(Operation *)> visit) {
  llvm::SmallSetVector<Operation *, 4> roots;
  roots.insert(op);
  for (size_t i = 0; i < roots.size(); ++i)
    roots[i]->walk([&](Operation *inner) {
      visit(inner);
      if (Operation *callee = isa<func::CallOp>(inner) ? findBody(inner, kernels) : nullptr)
        roots.insert(callee);
    });
}

Tile::Tile(int64_t column, int64_t row)
    : column(column), row(row), limits(row == kShimRow     ? kShimTile
                                       : row == kMemoryRow ? kMemoryTile
                                                           : kCoreTile),
      slots(limits.descriptors) {}

std::string Tile::describe() const {
  return (limits.name + " (" + Twine(column) + ", " + Twine(row) + ")").str();
}

bool Tile::reaches(const Tile &other) const {
  return isCore() && other.isCore() &&
         (other.column == column ? std::abs(other.row - row) <= 1
                                 : other.column == column - 1 && other.row == row);
}

std::pair<int64_t, int64_t> Tile::getDescriptorRange(const Channel &channel) const {
  int64_t half = limits.descriptors / 2;
  if (!limits.splitsDescriptors)
    return {0, limits.descriptors};
  return {channel.index % 2 * half, (channel.index % 2 + 1) * half};
}

void Tile::Need::add(int64_t more, int64_t limit, Operation *op) {
  amount += more;
  if (amount > limit && !excess)
    excess = op;
}

static Chip findChip(aie::DeviceOp device) {
  std::optional<Chip> chip = Chip::find(device.getChip());
  if (!chip)
    refuse(device, "'" + device.getChip() +
                       "' is not a Ryzen AI NPU; there are npu1, npu1_1col to npu1_4col, npu2 and "
                       "npu2_1col to npu2_8col");
  return *chip;
}

Design::Design(Operation *device, Context &context)
    : device(device), context(context), chip(findChip(cast<aie::DeviceOp>(device))),
      scheduler(context.settings.seed) {
  placeTiles(*this);
  readDeclarations();
  // Before FIFOs, which take the channels that these leave.
  readFlows(*this);
  readStaticDmas(*this);
  lowerFifos(*this);
  checkLimits();
  checkRoutes(*this);
}

Tile &Design::getTile(int64_t column, int64_t row, Operation *user) {
  if (column < 0 || column >= chip.columns || row < 0 || row >= kRows)
    refuse(user, "there is no tile (" + Twine(column) + ", " + Twine(row) +
                     "): " + cast<aie::DeviceOp>(device).getChip() + " has columns 0 to " +
                     Twine(chip.columns - 1) + " and rows 0 to " + Twine(kRows - 1));
  return tiles.try_emplace({column, row}, column, row).first->second;
}

Tile &Design::getTile(Value tile, Operation *user) {
  Tile *found = tileOf.lookup(tile);
  if (!found)
    refuse(user, "an operand that must be a tile is not the result of 'aie.tile'");
  return *found;
}

Channel &Design::getChannel(Tile &tile, bool isSender, int64_t index, Operation *user) {
  if (index < 0 || index >= tile.limits.channels)
    refuse(user, tile.describe() + " needs " + (isSender ? "MM2S" : "S2MM") + " channel " +
                     Twine(index) + ", but has " + Twine(tile.limits.channels) +
                     " channels in each direction, numbered from 0");
  return tile.channels.try_emplace({isSender, index}, *this, tile, isSender, index).first->second;
}

Lock &Design::getLock(Value lock, Operation *user) {
  auto found = lockOf.find(lock);
  if (found == lockOf.end())
    refuse(user, "an operand that must be a lock is not the result of 'aie.lock'");
  return locks[found->second];
}

Lock &Design::getLock(Tile &tile, int64_t id, Operation *user) {
  if (id < 0 || id >= tile.limits.locks)
    refuse(user, tile.describe() + " needs lock " + Twine(id) + ", but has " +
                     Twine(tile.limits.locks) + " locks, numbered from 0");
  Lock *&lock = tile.locksById[id];
  if (!lock)
    lock = &addLock(tile, "lock " + std::to_string(id), 0, user);
  return *lock;
}

const Allocation &Design::getAllocation(StringRef name, Operation *user) const {
  auto found = allocations.find(name);
  if (found == allocations.end())
    refuse(user, "@" + name +
                     " is neither a FIFO with an end on a shim tile nor an "
                     "'aie.shim_dma_allocation'");
  return found->second;
}

Array Design::addBuffer(Tile &tile, Type type, Attribute contents, Operation *op) {
  Array array = describeBuffer(type);
  int64_t size = std::min(array.element.bytesFor(array.count()), int64_t{1} << 48);
  tile.bytes.add(llvm::alignTo(size, kWordBytes), tile.limits.memoryBytes, op);
  if (tile.bytes.excess)
    return array;
  array.buffer = Buffer::allocate(size);
  if (!contents)
    return array;
  std::optional<Array> values = readConstant(contents);
  if (!values || values->element.type != array.element.type || values->count() != array.count())
    refuse(op, "the initial value is missing, or is not one of " + formatType(type));
  copy(values->reshape(array.sizes), array);
  return array;
}

Lock &Design::addLock(Tile &tile, std::string name, int64_t value, Operation *op) {
  locks.push_back({scheduler, tile, std::move(name), op});
  locks.back().set(value, op);
  return locks.back();
}

void Design::start(Channel &channel, Task task) {
  Tile &tile = channel.tile;
  auto [first, end] = tile.getDescriptorRange(channel);
  // An object that is sent again takes a descriptor each time, unless the task itself can repeat.
  ArrayRef<Descriptor> descriptors = task.chain->descriptors;
  for (const Descriptor &descriptor : descriptors)
    tile.descriptors[first > 0 ? 1 : 0].add(descriptors.size() > 1 ? descriptor.sends : 1,
                                            end - first, descriptor.op);
  staticChains.emplace_back(&channel, task.chain);
  channel.push(std::move(task));
}

void Design::addRoute(Channel &sender, std::optional<int64_t> packetId, Target target) {
  if (packetId ? !sender.circuit.empty() : !sender.packetRoutes.empty())
    refuse(target.op, sender.describe() + " cannot start both a flow and a packet flow");
  SmallVector<Target> &route = packetId ? sender.packetRoutes[*packetId] : sender.circuit;
  if (llvm::any_of(route, [&](const Target &old) { return old.channel == target.channel; }))
    return;
  route.push_back(target);
  if (!target.channel)
    return;
  for (Channel *other : target.channel->senders)
    if (other != &sender && (!packetId || !other->circuit.empty()))
      refuse(target.op, target.channel->describe() + " is the end of a flow from " +
                            other->describe() + " already; only packet flows can share a port");
  target.channel->senders.insert(&sender);
}

int64_t Design::reserveHost(int64_t count) {
  auto now = static_cast<double>(scheduler.now);
  hostIsFreeAt = std::max(hostIsFreeAt, now) +
                 static_cast<double>(count) * chip.gigahertz / chip.hostGigabytesPerSecond;
  return static_cast<int64_t>(std::ceil(hostIsFreeAt - now));
}

void Design::addSpan(const Tile *tile, std::string lane, std::string name, int64_t start) {
  std::vector<Trace::Span> &spans = context.trace.spans;
  if (start == scheduler.now || spans.size() == Trace::kMostSpans)
    return;
  double microsecond = 1000 * chip.gigahertz;
  spans.push_back({tile ? Place(tile->column, tile->row) : Place(-1, 0), std::move(lane),
                   std::move(name),
                   context.counters.microseconds + static_cast<double>(start) / microsecond,
                   static_cast<double>(scheduler.now - start) / microsecond});
  if (spans.size() == Trace::kMostSpans)
    context.warn("the trace has only the first " + std::to_string(Trace::kMostSpans) + " spans");
}

static void readLock(Design &design, aie::LockOp op) {
  Tile &tile = design.getTile(op.getTile(), op);
  int64_t id = getInteger(op, "id", -1);
  if (op.getId() && tile.locksById.contains(id))
    refuse(op, "lock " + Twine(id) + " of " + tile.describe() + " is declared already, at " +
                   locate(tile.locksById[id]->op));
  design.lockOf[op] = design.locks.size();
  Lock &lock = op.getId() ? design.getLock(tile, id, op) : design.addLock(tile, "a lock", 0, op);
  if (op.getSymName())
    lock.name = "the lock @" + op.getSymName()->str();
  lock.set(getInteger(op, "init"), op);
  tile.locks.add(1, tile.limits.locks, op);
}

static void readCore(Design &design, aie::CoreOp op) {
  Tile &tile = design.getTile(op.getTile(), op);
  if (!tile.isCore())
    refuse(op, tile.describe() + " has no core");
  if (Operation *other = std::exchange(tile.core, op))
    refuse(op, tile.describe() + " has a program already, at " + locate(other));
  int64_t stack = std::max<int64_t>(getInteger(op, "stack_size", kDefaultStackBytes), 0);
  tile.bytes.add(stack, tile.limits.memoryBytes, op);
  Tile::Need onStack;
  op.walk([&](Operation *inner) {
    auto type = isa<memref::AllocOp, memref::AllocaOp>(inner)
                    ? cast<MemRefType>(inner->getResult(0).getType())
                    : nullptr;
    if (!type || !type.hasStaticShape())
      return;
    int64_t size =
        std::min(Element::in(type).bytesFor(countElements(type.getShape())), int64_t{1} << 48);
    if (isa<memref::AllocaOp>(inner))
      onStack.add(size, stack, inner);
    else
      tile.bytes.add(size, tile.limits.memoryBytes, inner);
  });
  if (onStack.excess)
    refuse(onStack.excess, tile.describe() + " needs " + Twine(onStack.amount) +
                               " bytes of stack, but its stack_size is " + Twine(stack));
}

static void readAllocation(Design &design, aie::ShimAllocationOp op) {
  Tile &tile = op.getTile() ? design.getTile(op.getTile(), op)
                            : design.getTile(getInteger(op, "column"), kShimRow, op);
  if (!tile.isShim())
    refuse(op, tile.describe() + " is not a shim tile");
  Channel &channel =
      design.getChannel(tile, op.getDirection() == "MM2S", getInteger(op, "channel"), op);
  if (!design.allocations.try_emplace(op.getLabel(), &channel, op->getAttr("packet")).second)
    refuse(op, "@" + op.getLabel() + " is declared twice");
  channel.name += (channel.name.empty() ? "@" : " and @") + op.getLabel().str();
  channel.namedBy = op;
}

void Design::readDeclarations() {
  device->walk([&](Operation *op) {
    blame(op, [&] {
      if (auto buffer = dyn_cast<aie::BufferOp>(op)) {
        Tile &tile = getTile(buffer.getTile(), op);
        Array array = addBuffer(tile, buffer.getType(), buffer.getInitialValueAttr(), op);
        int64_t end = getInteger(op, "address") + (array.buffer ? array.buffer->size : 0);
        if (end > tile.limits.memoryBytes)
          refuse(op, "this buffer ends at byte " + Twine(end) + ", but " + tile.describe() +
                         " has " + Twine(tile.limits.memoryBytes));
        buffers[buffer] = {array, &tile};
      } else if (auto lock = dyn_cast<aie::LockOp>(op)) {
        readLock(*this, lock);
      } else if (auto core = dyn_cast<aie::CoreOp>(op)) {
        readCore(*this, core);
      } else if (auto allocation = dyn_cast<aie::ShimAllocationOp>(op)) {
        readAllocation(*this, allocation);
      }
    });
  });
}

void Design::checkLimits() {
  for (auto &[place, tile] : tiles) {
    auto check = [&](const Tile::Need &need, const Twine &what, int64_t limit) {
      if (need.excess)
        refuse(need.excess, tile.describe() + " needs " + Twine(need.amount) + " " + what +
                                ", but has " + Twine(limit));
    };
    const TileLimits &limits = tile.limits;
    check(tile.bytes, tile.core ? "bytes of memory with its stack" : "bytes of memory",
          limits.memoryBytes);
    auto &[even, odd] = tile.descriptors;
    if (even.amount + odd.amount > limits.descriptors)
      check({even.amount + odd.amount, even.excess ? even.excess : odd.excess},
            "buffer descriptors", limits.descriptors);
    check(even, "buffer descriptors for its even channels", limits.descriptors / 2);
    check(odd, "buffer descriptors for its odd channels", limits.descriptors / 2);
    check(tile.locks, "locks", limits.locks);
  }
  // Those that name their ids come first. The rest leave the low ids to the sequence.
  for (bool hasId : {true, false})
    for (auto &[channel, chain] : staticChains)
      for (auto [position, descriptor] : llvm::enumerate(chain->descriptors)) {
        if (descriptor.id.has_value() != hasId)
          continue;
        std::vector<DescriptorSlot> &slots = channel->tile.slots;
        int64_t id = descriptor.id.value_or(channel->tile.getDescriptorRange(*channel).second - 1);
        while (!hasId && slots[id].isTaken)
          --id;
        if (slots[id].isTaken &&
            slots[id].chain->descriptors[slots[id].position].op != descriptor.op)
          refuse(descriptor.op, "buffer descriptor " + Twine(id) + " of " +
                                    channel->tile.describe() + " is used twice");
        slots[id] = {chain, position, true};
      }
}

} // namespace stepwell::sim::npu
