// Checks that the switches have ports for all flows, by routing them. Each flow takes the cheapest
// tree, and a link that is overused grows dearer until some flow goes round it.

#include "simulator/Npu/Design.h"

namespace stepwell::sim::npu {
namespace {

/// From one switch to its neighbour.
struct Link {
  /// All packet flows share one port.
  int64_t getNeed() const { return circuits + (packets > 0 ? 1 : 0); }

  int64_t from;
  int64_t to;
  StringRef side;
  int64_t ports;
  int64_t circuits = 0;
  int64_t packets = 0;
  int64_t history = 0;
};

class Router {
public:
  explicit Router(Design &design);
  void run();

private:
  static int64_t getNode(const Tile &tile) { return tile.column * kRows + tile.row; }
  SmallVector<Link *> findTree(const Net &net, int64_t penalty);

  Design &design;
  std::vector<Link> links;
};

} // namespace

Router::Router(Design &design) : design(design) {
  for (int64_t column : llvm::seq(design.chip.columns))
    for (int64_t row : llvm::seq(kRows)) {
      Tile tile(column, row);
      auto add = [&](bool exists, int64_t step, StringRef side, int64_t ports) {
        if (exists && ports > 0)
          links.push_back({getNode(tile), getNode(tile) + step, side, ports});
      };
      add(row + 1 < kRows, 1, "north", tile.limits.northPorts);
      add(row > 0, -1, "south", tile.limits.southPorts);
      add(column + 1 < design.chip.columns, kRows, "east", tile.limits.sidewaysPorts);
      add(column > 0, -kRows, "west", tile.limits.sidewaysPorts);
    }
}

SmallVector<Link *> Router::findTree(const Net &net, int64_t penalty) {
  constexpr int64_t kUnreached = INT64_MAX / 2;
  SmallVector<Link *> tree;
  std::vector<int64_t> distances(design.chip.columns * kRows, kUnreached);
  std::vector<Link *> arrivals(distances.size());
  distances[getNode(*net.source)] = 0;
  for (const Tile *target : net.targets) {
    for (bool hasChanged = true; std::exchange(hasChanged, false);)
      for (Link &link : links) {
        bool needsPort = !net.isPacket || link.packets == 0;
        int64_t excess = needsPort ? std::max<int64_t>(link.getNeed() + 1 - link.ports, 0) : 0;
        int64_t distance = distances[link.from] + (1 + link.history) * (1 + penalty * excess);
        if (distance < distances[link.to]) {
          distances[link.to] = distance;
          arrivals[link.to] = &link;
          hasChanged = true;
        }
      }
    // Later targets may branch off anywhere on this way.
    for (int64_t node = getNode(*target); distances[node] > 0; node = arrivals[node]->from) {
      distances[node] = 0;
      tree.push_back(arrivals[node]);
    }
  }
  return tree;
}

void Router::run() {
  constexpr int64_t kMostRounds = 200;
  std::vector<SmallVector<Link *>> trees(design.nets.size());
  Link *worst = nullptr;
  for (int64_t round = 1; round <= kMostRounds; ++round) {
    for (auto [net, tree] : llvm::zip_equal(design.nets, trees)) {
      for (Link *link : tree)
        --(net.isPacket ? link->packets : link->circuits);
      tree = findTree(net, round);
      for (Link *link : tree)
        ++(net.isPacket ? link->packets : link->circuits);
    }
    worst = nullptr;
    for (Link &link : links) {
      if (link.getNeed() <= link.ports)
        continue;
      ++link.history;
      if (!worst || link.getNeed() - link.ports > worst->getNeed() - worst->ports)
        worst = &link;
    }
    if (!worst)
      return;
  }
  for (auto [net, tree] : llvm::reverse(llvm::zip_equal(design.nets, trees)))
    if (llvm::is_contained(tree, worst))
      refuse(net.op, "the flows cannot be routed: " +
                         Tile(worst->from / kRows, worst->from % kRows).describe() + " needs " +
                         Twine(worst->getNeed()) + " switch ports to the " + worst->side +
                         ", but has " + Twine(worst->ports));
}

void checkRoutes(Design &design) { Router(design).run(); }

} // namespace stepwell::sim::npu
