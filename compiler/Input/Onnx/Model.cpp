#include "compiler/Input/Onnx/Model.h"

#include "llvm/ADT/StringSet.h"

#include <queue>

namespace stepwell::from_onnx {

/// The names that `node` reads, with those that its graphs take from around them.
static void addReads(const Node &node, llvm::StringSet<> &names) {
  names.insert_range(node.inputs);
  for (const Setting &setting : llvm::make_second_range(node.settings)) {
    if (!setting.graph)
      continue;
    llvm::StringSet<> inner;
    for (const Node &each : setting.graph->nodes)
      addReads(each, inner);
    for (const Port &port : setting.graph->outputs)
      inner.insert(port.name);
    for (const Port &port : setting.graph->inputs)
      inner.erase(port.name);
    for (const Node &each : setting.graph->nodes)
      for (const std::string &name : each.outputs)
        inner.erase(name);
    names.insert_range(inner.keys());
  }
}

void sortNodes(Graph &graph) {
  llvm::StringMap<size_t> givers;
  for (auto [i, node] : llvm::enumerate(graph.nodes))
    for (const std::string &name : node.outputs)
      if (!name.empty())
        givers.try_emplace(name, i);

  std::vector<SmallVector<size_t, 2>> readers(graph.nodes.size());
  std::vector<size_t> waiting(graph.nodes.size());
  // The earliest goes first, so an order that is right stays.
  std::priority_queue<size_t, std::vector<size_t>, std::greater<>> ready;
  for (auto [i, node] : llvm::enumerate(graph.nodes)) {
    llvm::StringSet<> names;
    addReads(node, names);
    for (StringRef name : names.keys()) {
      if (auto giver = givers.find(name); giver != givers.end()) {
        readers[giver->second].push_back(i);
        ++waiting[i];
      }
    }
    if (waiting[i] == 0)
      ready.push(i);
  }
  std::vector<size_t> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (size_t reader : readers[order.back()])
      if (--waiting[reader] == 0)
        ready.push(reader);
  }
  // The importer reports a cycle where it meets it.
  if (order.size() < graph.nodes.size())
    return;
  std::vector<Node> sorted;
  sorted.reserve(order.size());
  for (size_t i : order)
    sorted.push_back(std::move(graph.nodes[i]));
  graph.nodes = std::move(sorted);
}

} // namespace stepwell::from_onnx
