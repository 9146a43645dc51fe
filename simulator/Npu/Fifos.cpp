// Lowers FIFOs to what the chip has. Each end becomes a ring of buffers, a lock that counts the
// free ones and one that counts the full ones, and a ring of descriptors on a channel of its own:
//
//   core --[ring]--> MM2S ==flow==> S2MM --[ring]--> core
//
// Neighbouring cores share one ring and need no DMA. Linked FIFOs share one too, cut into a slice
// for each small FIFO, with a pair of locks for each slice.

#include "compiler/Dialect/Aie/Aie.h"
#include "simulator/Npu/Design.h"

namespace stepwell::sim::npu {
namespace {

struct Slice {
  int64_t firstByte;
  int64_t bytes;
  Lock *free = nullptr;
  Lock *full = nullptr;
};

struct Ring {
  std::vector<Array> objects;
  SmallVector<Slice> slices;
};

struct End {
  Tile *tile;
  bool isProducer;
  int64_t depth;
  ArrayRef<int64_t> layout;
  /// The most objects that the tile's core acquires at once, and an op that uses this end.
  int64_t mostAcquired = 0;
  Operation *user = nullptr;
  Ring *ring = nullptr;
  /// Those of the ring that its DMA moves.
  ArrayRef<Slice> slices = {};
  /// Whether one descriptor moves all of them.
  bool movesWholeObjects = false;
};

struct Fifo {
  std::string getName() { return "@" + op.getLabel().str(); }
  int64_t getElementBits() { return Element::in(op.getObjectType()).stride(); }
  int64_t getBytes() { return transferWhole(describeBuffer(op.getObjectType())).room; }

  aie::ObjectFifoOp op;
  /// The producer is the first.
  SmallVector<End> ends;
  aie::LinkOp link = nullptr;
  Tile *home = nullptr;
};

class Lowering {
public:
  explicit Lowering(Design &design) : design(design) {}
  void run();

private:
  void read(aie::ObjectFifoOp op);
  Fifo &find(Attribute name, Operation *user);
  void noteUse(Tile &tile, Operation *op);
  Ring &addRing(Fifo &fifo, Tile &tile, int64_t depth, bool isOfProducer);
  void addSlice(Ring &ring, Fifo &fifo, Tile &tile, Slice slice, bool isOfProducer);
  void addOwnRing(Fifo &fifo, End &end, Tile &tile, int64_t depth);
  void lower(aie::LinkOp op);
  bool lowerToSharedMemory(Fifo &fifo);
  void lowerToDmas(Fifo &fifo);
  Channel &takeChannel(Fifo &fifo, const End &end);
  void startDma(Fifo &fifo, const End &end, Channel &channel);

  Design &design;
  llvm::MapVector<StringRef, Fifo> fifos;
  std::deque<Ring> rings;
};

} // namespace

void Lowering::read(aie::ObjectFifoOp op) {
  if (op->hasAttr("aie_stream") || getInteger(op, "plio") != 0)
    refuse(op, "the NPU simulator models neither 'aie_stream' nor 'plio'");
  if (getInteger(op, "repeat_count", 1) < 1)
    refuse(op, "repeat_count must be at least 1");
  Fifo fifo{op, {}};
  auto depths = dyn_cast<ArrayAttr>(op.getDepth());
  for (auto [i, tile] : llvm::enumerate(op.getOperands())) {
    APInt depth = cast<IntegerAttr>(depths ? depths[i] : op.getDepth()).getValue();
    fifo.ends.push_back({&design.getTile(tile, op), i == 0,
                         static_cast<int64_t>(depth.getLimitedValue()),
                         i == 0 ? op.getToStream()
                                : cast<DenseI64ArrayAttr>(op.getFromStream()[i - 1]).asArrayRef()});
  }
  if (design.allocations.contains(op.getLabel()) || !fifos.insert({op.getLabel(), fifo}).second)
    refuse(op, fifo.getName() + " is declared twice");
}

Fifo &Lowering::find(Attribute name, Operation *user) {
  StringRef label = cast<FlatSymbolRefAttr>(name).getValue();
  auto *found = fifos.find(label);
  if (found == fifos.end())
    refuse(user, "there is no FIFO @" + label);
  return found->second;
}

static End *findEnd(Fifo &fifo, const Tile &tile, bool isProducer) {
  auto *found = llvm::find_if(
      fifo.ends, [&](const End &end) { return end.tile == &tile && end.isProducer == isProducer; });
  return found == fifo.ends.end() ? nullptr : found;
}

void Lowering::noteUse(Tile &tile, Operation *op) {
  if (!isa<aie::AcquireOp, aie::ReleaseOp>(op))
    return;
  Fifo &fifo = find(op->getAttr("fifo"), op);
  bool isProducer = op->getAttrOfType<StringAttr>("port") == "Produce";
  End *end = findEnd(fifo, tile, isProducer);
  if (!end)
    refuse(op, tile.describe() + " is not " + (isProducer ? "the producer" : "a consumer") +
                   " of " + fifo.getName());
  end->user = op;
  if (isa<aie::AcquireOp>(op))
    end->mostAcquired = std::max(end->mostAcquired, getInteger(op, "count"));
  for (Type type : op->getResultTypes()) {
    auto subview = dyn_cast<aie::SubviewType>(type);
    if (Type object = subview ? subview.getObject() : type; object != fifo.op.getObjectType())
      refuse(op, fifo.getName() + " holds " + formatType(fifo.op.getObjectType()) + ", not " +
                     formatType(object));
  }
}

static ArrayRef<Attribute> getInitialValues(Fifo &fifo, bool isOfProducer) {
  ArrayAttr values = fifo.op.getInitialValuesAttr();
  return values && isOfProducer ? values.getValue() : ArrayRef<Attribute>();
}

Ring &Lowering::addRing(Fifo &fifo, Tile &tile, int64_t depth, bool isOfProducer) {
  if (depth < 1 || depth > kLargestLockValue)
    refuse(fifo.op, fifo.getName() + " needs a depth of " + Twine(depth) + " on " +
                        tile.describe() + ", but a lock counts 1 to " + Twine(kLargestLockValue) +
                        " objects");
  ArrayRef<Attribute> values = getInitialValues(fifo, isOfProducer);
  if (std::ssize(values) > depth)
    refuse(fifo.op, fifo.getName() + " has " + Twine(values.size()) +
                        " initial values, but a depth of " + Twine(depth));
  Ring &ring = rings.emplace_back();
  blame(fifo.op, [&] {
    for (size_t i : llvm::seq<size_t>(depth))
      ring.objects.push_back(design.addBuffer(tile, fifo.op.getObjectType(),
                                              i < values.size() ? values[i] : nullptr, fifo.op));
  });
  return ring;
}

/// Its locks have the name of `fifo`.
void Lowering::addSlice(Ring &ring, Fifo &fifo, Tile &tile, Slice slice, bool isOfProducer) {
  if (getInteger(fifo.op, "disable_synchronization") == 0) {
    int64_t full = std::ssize(getInitialValues(fifo, isOfProducer));
    slice.free = &design.addLock(tile, "a free object of " + fifo.getName(),
                                 std::ssize(ring.objects) - full, fifo.op);
    slice.full = &design.addLock(tile, "a full object of " + fifo.getName(), full, fifo.op);
    // In 2024 all slices shared one pair.
    if (ring.slices.empty() || !fifo.link.getIsOld())
      tile.locks.add(2, tile.limits.locks, fifo.op);
  }
  ring.slices.push_back(slice);
}

void Lowering::addOwnRing(Fifo &fifo, End &end, Tile &tile, int64_t depth) {
  end.ring = &addRing(fifo, tile, depth, end.isProducer);
  addSlice(*end.ring, fifo, tile, {0, fifo.getBytes()}, end.isProducer);
  end.slices = end.ring->slices;
}

static SmallVector<int64_t> getPadding(Fifo &fifo) {
  Attribute padding = fifo.op->getAttr("padDimensions");
  SmallVector<int64_t> pairs;
  for (auto [before, after] : llvm::zip(aie::readField(padding, "const_pad_before"),
                                        aie::readField(padding, "const_pad_after")))
    pairs.append({before, after});
  return pairs;
}

/// The slice of each small FIFO. One with an offset reaches up to the next offset.
static SmallVector<Slice> cutSlices(aie::LinkOp op, Fifo &large, ArrayRef<Fifo *> small,
                                    ArrayRef<int64_t> offsets) {
  if (small.size() == 1)
    return {{0, large.getBytes()}};
  if (!op.getIsOld() && offsets.size() != small.size())
    refuse(op, "this link has " + Twine(small.size()) + " slices, but " + Twine(offsets.size()) +
                   " offsets for them");
  SmallVector<Slice> slices;
  int64_t elements = cast<MemRefType>(large.op.getObjectType()).getNumElements();
  for (auto [i, fifo] : llvm::enumerate(small)) {
    Slice slice{i == 0 ? 0 : slices.back().firstByte + slices.back().bytes, fifo->getBytes()};
    if (!op.getIsOld()) {
      if (offsets[i] < 0 || offsets[i] >= elements || llvm::count(offsets, offsets[i]) > 1)
        refuse(op, "the offsets must differ and lie inside the " + Twine(elements) +
                       " elements of " + large.getName() + ", but one is " + Twine(offsets[i]));
      int64_t end = elements;
      for (int64_t offset : offsets)
        end = offset > offsets[i] ? std::min(end, offset) : end;
      slice = {offsets[i] * large.getElementBits() / 8,
               (end - offsets[i]) * large.getElementBits() / 8};
    }
    if (slice.firstByte + slice.bytes > large.getBytes())
      refuse(op, "the slice of " + fifo->getName() + " ends at byte " +
                     Twine(slice.firstByte + slice.bytes) + ", but an object of " +
                     large.getName() + " has " + Twine(large.getBytes()));
    slices.push_back(slice);
  }
  return slices;
}

void Lowering::lower(aie::LinkOp op) {
  auto findAll = [&](ArrayAttr names) {
    return llvm::map_to_vector(names, [&](Attribute name) {
      Fifo &fifo = find(name, op);
      if (aie::LinkOp earlier = std::exchange(fifo.link, op))
        refuse(op, fifo.getName() + " is already in the link at " + locate(earlier) +
                       "; a FIFO may be in one link only");
      return &fifo;
    });
  };
  SmallVector<Fifo *> inputs = findAll(op.getInputs()), outputs = findAll(op.getOutputs());
  if (std::min(inputs.size(), outputs.size()) != 1)
    refuse(op, "a link is one to one, one to many or many to one, but this is " +
                   Twine(inputs.size()) + " to " + Twine(outputs.size()));
  Tile &tile = *outputs.front()->ends.front().tile;
  auto getEnd = [&](Fifo &fifo, bool isProducer) -> End & {
    End *end = findEnd(fifo, tile, isProducer);
    if (!end || tile.isShim())
      refuse(op, "linked FIFOs must meet on one tile with memory, but " + fifo.getName() +
                     " has no such end on " + tile.describe());
    if (end->user)
      refuse(end->user, fifo.getName() + " is linked on " + tile.describe() +
                            ", so the core there cannot use it");
    return *end;
  };

  // Padding is added on the way out, and takes no room.
  bool isOutputLarge =
      inputs.size() > 1 || (outputs.size() == 1 && getPadding(*outputs[0]).empty() &&
                            outputs[0]->getBytes() > inputs[0]->getBytes());
  Fifo &large = *(isOutputLarge ? outputs : inputs).front();
  ArrayRef<Fifo *> small = isOutputLarge ? inputs : outputs;
  End &largeEnd = getEnd(large, isOutputLarge);
  Ring &ring = addRing(large, tile, largeEnd.depth, /*isOfProducer=*/false);
  SmallVector<Slice> slices =
      cutSlices(op, large, small, isOutputLarge ? op.getInputOffsets() : op.getOutputOffsets());
  auto order = llvm::to_vector(llvm::seq(slices.size()));
  llvm::sort(order, [&](size_t a, size_t b) { return slices[a].firstByte < slices[b].firstByte; });
  for (size_t i : order)
    addSlice(ring, *small[i], tile, slices[i], /*isOfProducer=*/false);
  for (auto [place, i] : llvm::enumerate(order)) {
    End &end = getEnd(*small[i], !isOutputLarge);
    end.ring = &ring;
    end.slices = ring.slices[place];
  }
  largeEnd.ring = &ring;
  largeEnd.slices = ring.slices;
  largeEnd.movesWholeObjects = op.getIsOld();
}

bool Lowering::lowerToSharedMemory(Fifo &fifo) {
  End &producer = fifo.ends.front(), &consumer = fifo.ends.back();
  if (fifo.ends.size() > 2 || fifo.link || !producer.layout.empty() || !consumer.layout.empty() ||
      fifo.op.getRepeatCount() || getInteger(fifo.op, "via_DMA") != 0)
    return false;
  for (Tile *tile :
       fifo.home ? SmallVector{fifo.home} : SmallVector{producer.tile, consumer.tile}) {
    if (!producer.tile->reaches(*tile) || !consumer.tile->reaches(*tile))
      continue;
    addOwnRing(fifo, producer, *tile, producer.depth);
    consumer.ring = producer.ring;
    return true;
  }
  return false;
}

Channel &Lowering::takeChannel(Fifo &fifo, const End &end) {
  Tile &tile = *end.tile;
  int64_t index = 0;
  while (tile.channels.contains({end.isProducer, index}))
    ++index;
  if (index == tile.limits.channels) {
    int64_t need = index;
    for (auto *later = fifos.find(fifo.op.getLabel()); later != fifos.end(); ++later)
      if (later->second.ends.front().ring != later->second.ends.back().ring ||
          !later->second.ends.front().ring)
        need += findEnd(later->second, tile, end.isProducer) ? 1 : 0;
    refuse(fifo.op, tile.describe() + " needs " + Twine(std::max(need, index + 1)) +
                        (end.isProducer ? " output (MM2S)" : " input (S2MM)") +
                        " channels, but has " + Twine(tile.limits.channels) +
                        "; none is left for " + fifo.getName());
  }
  Channel &channel = design.getChannel(tile, end.isProducer, index, fifo.op);
  channel.name = fifo.getName();
  channel.namedBy = fifo.op;
  return channel;
}

void Lowering::startDma(Fifo &fifo, const End &end, Channel &channel) {
  auto chain = std::make_shared<Chain>();
  int64_t bits = fifo.getElementBits();
  SmallVector<int64_t> padding = end.isProducer ? getPadding(fifo) : SmallVector<int64_t>();
  auto add = [&](const Array &object, ArrayRef<Slice> slices) {
    Transfer transfer = transferWhole(object);
    int64_t endByte = slices.back().firstByte + slices.back().bytes;
    transfer.elementBits = bits;
    transfer.offset = 8 * slices.front().firstByte / bits;
    transfer.length = 8 * endByte / bits - transfer.offset;
    transfer.axes = getAxes(end.layout, padding);
    if (!padding.empty())
      transfer.length = countElements(
          llvm::map_to_vector(transfer.axes, [](Axis axis) { return axis.getPaddedSize(); }));
    Descriptor &descriptor = chain->descriptors.emplace_back(fifo.op, channel, transfer);
    descriptor.sends = end.isProducer ? fifo.op.getRepeatCount().value_or(1) : 1;
    descriptor.padValue = getInteger(fifo.op, "pad_value");
    for (const Slice &slice : slices) {
      if (!slice.free)
        continue;
      descriptor.acquires.push_back({end.isProducer ? slice.full : slice.free});
      descriptor.releases.push_back({end.isProducer ? slice.free : slice.full});
    }
  };
  for (const Array &object : end.ring->objects) {
    if (end.movesWholeObjects)
      add(object, end.slices);
    else
      for (const Slice &slice : end.slices)
        add(object, slice);
  }
  bool isEndless = !fifo.op->hasAttr("iter_count") || end.tile->row != kMemoryRow;
  chain->link(isEndless);
  design.start(channel, {chain, isEndless ? 1 : getInteger(fifo.op, "iter_count"), false, fifo.op});
}

/// With one number for the depth, a core gets one object more than it holds, to fill meanwhile.
static int64_t chooseDepth(Fifo &fifo, const End &end) {
  if (isa<ArrayAttr>(fifo.op.getDepth()) || end.mostAcquired == 0 ||
      !getInitialValues(fifo, end.isProducer).empty())
    return end.depth;
  return end.depth == 1 && end.mostAcquired == 1 ? 1 : end.mostAcquired + 1;
}

void Lowering::lowerToDmas(Fifo &fifo) {
  Net net{fifo.op, fifo.ends.front().tile, {}};
  Channel *sender = nullptr;
  for (End &end : fifo.ends) {
    Channel &channel = takeChannel(fifo, end);
    if (end.isProducer) {
      sender = &channel;
    } else {
      design.addRoute(*sender, std::nullopt, {&channel, /*keepsHeader=*/true, fifo.op});
      net.targets.push_back(end.tile);
    }
    if (!end.tile->isShim()) {
      if (!end.ring)
        addOwnRing(fifo, end, *end.tile, chooseDepth(fifo, end));
      startDma(fifo, end, channel);
      continue;
    }
    if (!end.layout.empty() || (end.isProducer && fifo.op.getRepeatCount().value_or(1) > 1))
      refuse(fifo.op, "the end of " + fifo.getName() + " on " + end.tile->describe() +
                          " can have no layout and no repeat count: the sequence gives those");
    design.allocations.try_emplace(fifo.op.getLabel(), &channel);
  }
  design.nets.push_back(net);
}

void Lowering::run() {
  Block &body = design.device->getRegion(0).front();
  for (auto op : body.getOps<aie::ObjectFifoOp>())
    read(op);
  for (auto op : body.getOps<aie::AllocateOp>())
    find(op.getFifoAttr(), op).home = &design.getTile(op.getTile(), op);
  for (auto &[place, tile] : design.tiles)
    if (tile.core)
      walkWithCallees(tile.core, design.context.kernels, [&](Operation *op) { noteUse(tile, op); });
  for (auto op : body.getOps<aie::LinkOp>())
    blame(op, [&] { lower(op); });
  SmallVector<Fifo *> distant;
  for (auto &[name, fifo] : fifos)
    if (!lowerToSharedMemory(fifo))
      distant.push_back(&fifo);
  for (Fifo *fifo : distant)
    blame(fifo->op, [&] { lowerToDmas(*fifo); });

  for (auto &[name, fifo] : fifos)
    for (const End &end : fifo.ends) {
      if (!end.user)
        continue;
      const Slice &slice = end.ring->slices.front();
      end.tile->fifoEnds.push_back({fifo.getName(), end.isProducer, end.ring->objects,
                                    end.isProducer ? slice.free : slice.full,
                                    end.isProducer ? slice.full : slice.free});
    }
}

void lowerFifos(Design &design) { Lowering(design).run(); }

} // namespace stepwell::sim::npu
