// Every stream passes a memory tile, where two linked FIFOs meet:
//
//   lhs      shim -> memory tile -> broadcast along one row of cores
//   rhs      shim -> memory tile -> broadcast up that column
//   input    shim -> memory tile -> distributed to that column's cores, for an elementwise kernel
//   result   each core of a column -> joined in its memory tile -> shim
//
// The host's memory is read and written in plain rows. A factor is packed twice on its way: into a
// tile for each step as it enters the memory tile, and into the instruction's blocks as it leaves.

#include "compiler/Codegen/NPU/Design.h"

#include "compiler/Codegen/NPU/Core.h"
#include "compiler/Codegen/NPU/Transfers.h"
#include "compiler/Dialect/Aie/Aie.h"

#include "llvm/Support/FormatVariadic.h"

#include <map>

namespace stepwell::npu {

/// Of the objects in a memory tile, and of each input's in a core.
constexpr int64_t kDepth = 2;

/// Empty for a walk that is plain.
static SmallVector<aie::Dimension> getLayout(ArrayRef<Dimension> pattern) {
  Pattern simple = simplify(pattern);
  if (simple.size() <= 1)
    return {};
  if (simple.back().stride != 1)
    simple.push_back({1, 1});
  return llvm::map_to_vector(simple, [](Dimension x) { return aie::Dimension{x.size, x.stride}; });
}

namespace {

class Ports : public CorePorts {
public:
  Ports(Emitter &b, aie::CoreOp core, std::array<aie::ObjectFifoOp, 3> fifos, StringRef suffix)
      : b(b), core(core), fifos(fifos), suffix(suffix) {}

  Values acquire(int64_t stream, int64_t count) override {
    auto held = aie::AcquireOp::create(b, fifos[stream], getPort(stream), count);
    return llvm::map_to_vector(
        llvm::seq(count), [&](int64_t i) -> Value { return aie::AccessOp::create(b, held, i); });
  }

  void release(int64_t stream, int64_t count) override {
    aie::ReleaseOp::create(b, fifos[stream], getPort(stream), count);
  }

  Value allocate(MemRefType type, const Twine &name) override {
    Emitter before(b.getLoc(), core);
    return aie::BufferOp::create(before, type, core.getTile(), (name + suffix).str());
  }

private:
  static aie::Port getPort(int64_t stream) {
    return stream == Channel::kResults ? aie::Port::Produce : aie::Port::Consume;
  }

  Emitter &b;
  aie::CoreOp core;
  std::array<aie::ObjectFifoOp, 3> fifos;
  StringRef suffix;
};

class DesignBuilder {
public:
  DesignBuilder(Emitter &b, const NpuPlan &plan) : b(b), plan(plan), kernel(*plan.kernel) {}

  void run(TypeRange arguments) {
    OpBuilder::InsertionGuard guard(b);
    device = aie::DeviceOp::create(b, plan.chip->name);
    b.setInsertionPointToEnd(device.getBody());
    for (int64_t row = 0; kernel.isContraction() && row < plan.rows; ++row)
      addFactor({0, row});
    for (int64_t column = 0; column < plan.columns; ++column) {
      if (kernel.isContraction())
        addFactor({1, column});
      else
        for (int64_t stream : {0, 1})
          addInputs({stream, column});
      addResults(column);
    }
    for (const auto &[place, fifos] : coreFifos)
      addCore(place.first, place.second, fifos);
    addSequence(arguments);
  }

private:
  /// Tiles stand first in the device, in order.
  Value getTile(int64_t column, int64_t row) {
    auto [found, isNew] = tiles.try_emplace({column, row});
    if (isNew) {
      Emitter at = Emitter::atBlockBegin(b.getLoc(), device.getBody());
      if (found != tiles.begin())
        at.setInsertionPointAfterValue(std::prev(found)->second);
      found->second = aie::TileOp::create(at, column, row);
    }
    return found->second;
  }
  Value getCoreTile(int64_t column, int64_t row) {
    return getTile(column, NpuChip::kFirstCoreRow + row);
  }

  /// The lhs's streams are spread over the array, which keeps their routes short.
  int64_t getColumn(Channel channel) const {
    bool isLhs = kernel.isContraction() && channel.stream == 0;
    return channel.line * (isLhs ? std::max<int64_t>(plan.columns / plan.rows, 1) : 1);
  }

  std::string getName(Channel channel) const {
    static constexpr std::array kContraction = {"lhs", "rhs", "result"};
    static constexpr std::array kElementwise = {"left", "right", "result"};
    return (kernel.isContraction() ? kContraction : kElementwise)[channel.stream] +
           ("_" + std::to_string(channel.line));
  }

  aie::ObjectFifoOp addHostFifo(Channel channel, Type element, int64_t count,
                                ArrayRef<Dimension> onArrival = {}) {
    std::array ends = {getTile(getColumn(channel), 0), getTile(getColumn(channel), 1)};
    bool isResult = channel.stream == Channel::kResults;
    return aie::ObjectFifoOp::create(b, getName(channel), MemRefType::get(count, element),
                                     ends[isResult], ValueRange(ends[!isResult]), ArrayRef(kDepth),
                                     ArrayRef<aie::Dimension>(), getLayout(onArrival));
  }

  void addFactor(Channel channel) {
    const NpuOperand &factor = kernel.factors[channel.stream];
    auto [rows, columns, blockRows, blockColumns] = Blocks::ofFactor(plan, channel.stream);
    Pattern intoSteps = {{rows, columns}, {plan.steps, rows * columns}, {columns, 1}};
    aie::ObjectFifoOp fromHost = addHostFifo(channel, factor.element, plan.steps * rows * columns,
                                             factor.inner == kernel.getK() ? intoSteps : Pattern());

    auto places = llvm::map_to_vector(
        llvm::seq(channel.stream == 0 ? plan.columns : plan.rows), [&](int64_t i) {
          return channel.stream == 0 ? std::pair(i, channel.line) : std::pair(channel.line, i);
        });
    Values cores = llvm::map_to_vector(
        places, [&](auto place) { return getCoreTile(place.first, place.second); });
    Pattern intoBlocks = {{plan.steps * rows / blockRows, blockRows * columns},
                          {columns / blockColumns, blockColumns},
                          {blockRows, columns},
                          {blockColumns, 1}};
    auto toCores = aie::ObjectFifoOp::create(
        b, getName(channel) + "_cores",
        Blocks::ofFactor(plan, channel.stream).getType(factor.element),
        getTile(getColumn(channel), 1), cores, ArrayRef(kDepth), getLayout(intoBlocks));
    aie::LinkOp::create(b, ArrayRef(fromHost), ArrayRef(toCores));
    for (auto place : places)
      coreFifos[place][channel.stream] = toCores;
  }

  /// Where each core's tile lies in the object that a memory tile holds for its column.
  SmallVector<int64_t> getSlices() const {
    if (plan.rows == 1)
      return {};
    return llvm::map_to_vector(llvm::seq(plan.rows),
                               [&](int64_t row) { return row * plan.m * plan.n; });
  }

  /// The inputs of one stream take turns, and a core holds a tile of each.
  void addInputs(Channel channel) {
    SmallVector<int64_t> streams = kernel.getStreams();
    int64_t count = llvm::count(streams, channel.stream);
    if (count == 0)
      return;
    Type element = kernel.inputs[llvm::find(streams, channel.stream) - streams.begin()].element;
    aie::ObjectFifoOp fromHost = addHostFifo(channel, element, plan.rows * plan.m * plan.n);
    SmallVector<aie::ObjectFifoOp> toCores;
    for (int64_t row = 0; row < plan.rows; ++row) {
      Value core = getCoreTile(channel.line, row);
      toCores.push_back(aie::ObjectFifoOp::create(b, getName(channel) + "_" + std::to_string(row),
                                                  MemRefType::get(plan.m * plan.n, element),
                                                  getTile(channel.line, 1), ValueRange(core),
                                                  ArrayRef<int64_t>{kDepth, kDepth * count}));
      coreFifos[{channel.line, row}][channel.stream] = toCores.back();
    }
    aie::LinkOp::create(b, ArrayRef(fromHost), toCores, ArrayRef<int64_t>(), getSlices());
  }

  void addResults(int64_t column) {
    Channel channel = {Channel::kResults, column};
    Type element = kernel.result.element;
    Pattern intoRows;
    if (const NpuInstruction *shape = plan.instruction)
      intoRows = {{plan.m, shape->n}, {plan.n / shape->n, plan.m * shape->n}, {shape->n, 1}};
    SmallVector<aie::ObjectFifoOp> fromCores;
    for (int64_t row = 0; row < plan.rows; ++row) {
      Value memory = getTile(column, 1);
      fromCores.push_back(aie::ObjectFifoOp::create(
          b, getName(channel) + "_" + std::to_string(row), getResultType(plan, element),
          getCoreTile(column, row), ValueRange(memory), ArrayRef<int64_t>{plan.results, kDepth},
          getLayout(intoRows)));
      coreFifos[{column, row}][Channel::kResults] = fromCores.back();
    }
    aie::ObjectFifoOp toHost = addHostFifo(channel, element, plan.rows * plan.m * plan.n);
    aie::LinkOp::create(b, fromCores, ArrayRef(toHost), getSlices());
  }

  void addCore(int64_t column, int64_t row, std::array<aie::ObjectFifoOp, 3> fifos) {
    auto core = aie::CoreOp::create(b, getCoreTile(column, row));
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToEnd(&core.getBody().front());
    std::string suffix = llvm::formatv("_{0}_{1}", column, row);
    Ports ports(b, core, fifos, suffix);
    emitCore(b, plan, column, row, ports);
    aie::EndOp::create(b);
  }

  /// Keeps each channel's queue full, so that transfers overlap with the cores' work.
  void addSequence(TypeRange arguments) {
    Block &body = aie::RuntimeSequenceOp::create(b, arguments).getBody().front();
    b.setInsertionPointToEnd(&body);
    std::map<Channel, int64_t> started;
    for (const Transfer &transfer : planTransfers(plan)) {
      std::string name = getName(transfer.channel);
      int64_t number = started[transfer.channel]++;
      if (number >= NpuChip::kQueueDepth)
        aie::DmaWaitOp::create(b, name);
      int64_t descriptor =
          transfer.channel.stream * NpuChip::kQueueDepth + number % NpuChip::kQueueDepth;
      aie::DmaMemcpyNdOp::create(
          b, body.getArgument(transfer.argument), ArrayRef<int64_t>{0, 0, 0, transfer.offset},
          llvm::map_to_vector(transfer.pattern, std::mem_fn(&Dimension::size)),
          llvm::map_to_vector(transfer.pattern, std::mem_fn(&Dimension::stride)), descriptor, name,
          /*issueToken=*/true);
    }
    // No token is left for the next run to mistake for its own.
    for (auto [channel, count] : started)
      for (int64_t i = 0; i < std::min(count, NpuChip::kQueueDepth); ++i)
        aie::DmaWaitOp::create(b, getName(channel));
  }

  using Place = std::pair<int64_t, int64_t>;

  Emitter &b;
  const NpuPlan &plan;
  const NpuKernel &kernel;
  aie::DeviceOp device;
  std::map<Place, Value> tiles;
  /// By column and row among the cores, the FIFO of each stream.
  std::map<Place, std::array<aie::ObjectFifoOp, 3>> coreFifos;
};

} // namespace

void emitDesign(Emitter &b, const NpuPlan &plan, TypeRange arguments) {
  DesignBuilder(b, plan).run(arguments);
}

std::string printDesigns(ArrayRef<Operation *> devices, ArrayRef<std::string> comments) {
  std::string text;
  llvm::raw_string_ostream out(text);
  out << "// For mlir-aie " << aie::kRelease << ".\nmodule {\n";
  for (auto [i, device] : llvm::enumerate(devices)) {
    out << (i < comments.size() ? comments[i] : "");
    device->print(out, OpPrintingFlags().useLocalScope().assumeVerified().enableDebugInfo(false));
    out << "\n";
  }
  return text + "}\n";
}

} // namespace stepwell::npu
