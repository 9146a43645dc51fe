// Finds where each channel's words go: from flows, or by following the connections of switches.

#include "compiler/Dialect/Aie/Aie.h"
#include "simulator/Npu/Design.h"

#include <set>

namespace stepwell::sim::npu {

static void readFlow(Design &design, aie::FlowOp op) {
  Tile &source = design.getTile(op.getSource(), op);
  Tile &target = design.getTile(op.getTarget(), op);
  Channel *receiver = op.getTargetBundle() == "DMA"
                          ? &design.getChannel(target, false, op.getTargetChannel(), op)
                          : nullptr;
  if (op.getSourceBundle() == "DMA")
    design.addRoute(design.getChannel(source, true, op.getSourceChannel(), op), std::nullopt,
                    {receiver, /*keepsHeader=*/true, op});
  // Flows from one port are one stream, which fans out.
  auto sibling = llvm::find_if(design.nets, [&](const Net &net) {
    auto other = dyn_cast<aie::FlowOp>(net.op);
    return other && net.source == &source && other.getSourceBundle() == op.getSourceBundle() &&
           other.getSourceChannel() == op.getSourceChannel();
  });
  if (sibling == design.nets.end())
    design.nets.push_back({op, &source, {&target}});
  else
    sibling->targets.push_back(&target);
}

static void readPacketFlow(Design &design, aie::PacketFlowOp op) {
  if (op.getId() >= kPacketIds)
    refuse(op, "a packet's id runs from 0 to " + Twine(kPacketIds - 1) + ", but this is " +
                   Twine(getInteger(op, "id")));
  for (auto from : op.getBody().getOps<aie::PacketSourceOp>()) {
    Net net{op, &design.getTile(from.getTile(), from), {}, /*isPacket=*/true};
    for (auto to : op.getBody().getOps<aie::PacketDestOp>()) {
      Tile &target = design.getTile(to.getTile(), to);
      net.targets.push_back(&target);
      Channel *receiver = to.getBundle() == "DMA"
                              ? &design.getChannel(target, false, to.getChannel(), to)
                              : nullptr;
      if (from.getBundle() == "DMA")
        design.addRoute(design.getChannel(*net.source, true, from.getChannel(), from), op.getId(),
                        {receiver, getInteger(op, "keep_pkt_header") != 0, op});
    }
    design.nets.push_back(net);
  }
}

namespace {

/// An input or an output of a tile's switch, or of the multiplexer below a shim's.
struct SwitchPort {
  bool operator<(const SwitchPort &other) const {
    return std::tie(place, isOfMux, bundle, channel) <
           std::tie(other.place, other.isOfMux, other.bundle, other.channel);
  }

  Place place;
  bool isOfMux;
  StringRef bundle;
  int64_t channel;
};

struct Connection {
  SwitchPort output;
  Operation *op;
  /// A bit for each id of the packets that take it. Nothing for a circuit.
  std::optional<uint32_t> packets;
};

class Switches {
public:
  explicit Switches(Design &design) : design(design) {}

  void read(Operation *box);
  /// Gives routes to all channels that lead into a switch.
  void addRoutes();

private:
  void connect(SwitchPort input, Connection connection);
  void follow(SwitchPort input, Channel &sender, std::optional<int64_t> packetId, bool keepsHeader);

  Design &design;
  std::multimap<SwitchPort, Connection> connections;
  std::map<SwitchPort, Operation *> drivers;
  std::set<std::pair<SwitchPort, std::optional<int64_t>>> visited;
};

} // namespace

void Switches::connect(SwitchPort input, Connection connection) {
  const SwitchPort &output = connection.output;
  Tile &tile = design.getTile(output.place.first, output.place.second, connection.op);
  const TileLimits &limits = tile.limits;
  int64_t ports = output.bundle == "North"                             ? limits.northPorts
                  : output.bundle == "South"                           ? limits.southPorts
                  : output.bundle == "East" || output.bundle == "West" ? limits.sidewaysPorts
                                                                       : INT64_MAX;
  if (!output.isOfMux && output.channel >= ports)
    refuse(connection.op, tile.describe() + " needs the switch port " + output.bundle + " : " +
                              Twine(output.channel) + ", but has " + Twine(ports) +
                              " outputs on that side, numbered from 0");
  Operation *driver = drivers.emplace(output, connection.op).first->second;
  if (driver != connection.op)
    refuse(connection.op, "the switch port " + output.bundle + " : " + Twine(output.channel) +
                              " of " + tile.describe() + " is driven already, at " +
                              locate(driver));
  connections.emplace(input, connection);
}

void Switches::read(Operation *box) {
  Tile &tile = design.getTile(box->getOperand(0), box);
  auto getPort = [&](StringRef bundle, int64_t channel) {
    return SwitchPort{{tile.column, tile.row}, isa<aie::ShimMuxOp>(box), bundle, channel};
  };
  Region &body = box->getRegion(0);
  for (auto op : body.getOps<aie::ConnectOp>())
    connect(getPort(op.getSourceBundle(), op.getSourceChannel()),
            {getPort(op.getTargetBundle(), op.getTargetChannel()), op, std::nullopt});
  for (auto rules : body.getOps<aie::PacketRulesOp>()) {
    // The first rule that matches takes a packet.
    uint32_t matched = 0;
    for (auto rule : rules.getBody().getOps<aie::RuleOp>()) {
      uint32_t packets = 0;
      for (uint32_t id = 0; id < kPacketIds; ++id)
        packets |= ((id ^ rule.getValue()) & rule.getMask()) == 0 ? 1U << id : 0;
      for (auto output : body.getOps<aie::MasterSetOp>())
        if (llvm::is_contained(output.getSelectors(), rule.getSelector()))
          connect(getPort(rules.getBundle(), rules.getChannel()),
                  {getPort(output.getBundle(), output.getChannel()), output, packets & ~matched});
      matched |= packets;
    }
  }
}

/// The input that an output is wired to. Nothing if it leaves the switches.
static std::optional<SwitchPort> crossWire(const SwitchPort &output) {
  auto [column, row] = output.place;
  if (output.bundle == "North")
    return SwitchPort{{column, output.isOfMux ? row : row + 1}, false, "South", output.channel};
  if (output.bundle == "South" && !output.isOfMux)
    return SwitchPort{
        {column, std::max(row - 1, kShimRow)}, row == kShimRow, "North", output.channel};
  if (output.bundle == "East")
    return SwitchPort{{column + 1, row}, false, "West", output.channel};
  if (output.bundle == "West")
    return SwitchPort{{column - 1, row}, false, "East", output.channel};
  return std::nullopt;
}

void Switches::follow(SwitchPort input, Channel &sender, std::optional<int64_t> packetId,
                      bool keepsHeader) {
  if (!visited.emplace(input, packetId).second)
    return;
  for (const auto &[from, connection] : llvm::make_range(connections.equal_range(input))) {
    const SwitchPort &output = connection.output;
    auto goOn = [&](std::optional<int64_t> id, bool keeps) {
      if (std::optional<SwitchPort> next = crossWire(output))
        return follow(*next, sender, id, keeps);
      Tile &tile = design.getTile(output.place.first, output.place.second, connection.op);
      Channel *receiver = output.bundle == "DMA"
                              ? &design.getChannel(tile, false, output.channel, connection.op)
                              : nullptr;
      design.addRoute(sender, id, {receiver, keeps, connection.op});
    };
    if (!connection.packets)
      goOn(packetId, keepsHeader);
    for (int64_t id : llvm::seq(connection.packets ? kPacketIds : 0))
      if ((*connection.packets >> id & 1) != 0 && packetId.value_or(id) == id)
        goOn(id, getInteger(connection.op, "keep_pkt_header") != 0);
  }
}

void Switches::addRoutes() {
  for (const auto &[input, connection] : connections) {
    if (input.bundle != "DMA")
      continue;
    Tile &tile = design.getTile(input.place.first, input.place.second, connection.op);
    visited.clear();
    follow(input, design.getChannel(tile, true, input.channel, connection.op), std::nullopt,
           /*keepsHeader=*/true);
  }
}

void readFlows(Design &design) {
  Switches switches(design);
  for (Operation &op : design.device->getRegion(0).front()) {
    if (auto flow = dyn_cast<aie::FlowOp>(op))
      readFlow(design, flow);
    else if (auto packets = dyn_cast<aie::PacketFlowOp>(op))
      readPacketFlow(design, packets);
    else if (isa<aie::SwitchboxOp, aie::ShimMuxOp>(op))
      switches.read(&op);
  }
  switches.addRoutes();
}

} // namespace stepwell::sim::npu
