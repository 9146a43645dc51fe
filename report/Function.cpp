#include "report/Function.h"

#include "compiler/Dialect/HostCode.h"
#include "runtime/ArenaPlan.h"
#include "runtime/Profile.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

#include <set>

namespace stepwell::report {

namespace {

/// The tensor that a buffer holds: views count as their sources, but for those of an arena.
Value getTensor(Value buffer) {
  while (isa_and_present<sw::ViewOp, memref::CastOp>(buffer.getDefiningOp())) {
    Value source = buffer.getDefiningOp()->getOperand(0);
    if (source.getDefiningOp() && source.getDefiningOp()->hasAttr("live_bytes"))
      break;
    buffer = source;
  }
  return buffer;
}

json::Value toJson(std::optional<int64_t> number) {
  return number ? json::Value(*number) : json::Value(nullptr);
}

class FunctionReader {
public:
  FunctionReader(func::FuncOp function, const HostSizes &sizes)
      : function(function), sizes(sizes) {}

  json::Object read() {
    function.walk([&](Operation *op) {
      if (auto dispatch = dyn_cast<sw::DispatchOp>(op))
        addCommand(op, dispatch.getKernel().getLeafReference(), dispatch.getDestinations(),
                   sizes.getNumber(dispatch.getOperations()));
      else if (auto copy = dyn_cast<memref::CopyOp>(op))
        addCommand(op, "copy", copy.getTarget(), 0);
      else if (op->getNumRegions() > 0 && op != function)
        leaveRegions(op);
    });
    return json::Object{{"commands", std::move(commands)}, {"memory", describeMemory()}};
  }

private:
  struct Life {
    int64_t first;
    int64_t last;
  };

  void use(Value tensor) {
    int64_t now = std::ssize(commands);
    lives.try_emplace(tensor, Life{now, now}).first->second.last = now;
  }

  void addCommand(Operation *op, StringRef kernel, ValueRange destinations,
                  std::optional<int64_t> operations) {
    std::set<int64_t> sources;
    json::Array shapes;
    std::vector<OperandBytes> bytes;
    bool isKnown = true;
    for (OpOperand &operand : op->getOpOperands()) {
      if (!isa<MemRefType>(operand.get().getType()) || isRepeated(operand))
        continue;
      Value tensor = getTensor(operand.get());
      use(tensor);
      if (auto writer = writers.find(tensor); writer != writers.end())
        sources.insert(writer->second);
      shapes.push_back(spellShape(sizes.getType(operand.get())));
      std::optional<int64_t> own = sizes.getBytes(operand.get());
      isKnown &= own.has_value();
      bytes.push_back({static_cast<uint64_t>(own.value_or(0)), isPartial(operand)});
    }
    for (Value destination : destinations)
      writers[getTensor(destination)] = std::ssize(commands);
    for (Operation *outer = op->getParentOp(); outer != function; outer = outer->getParentOp())
      firstInside.try_emplace(outer, commands.size());
    commands.push_back(json::Object{
        {"kernel", toText(kernel)},
        {"location", toText(describeLocation(op->getLoc()))},
        {"sources", json::Array(sources)},
        {"shapes", std::move(shapes)},
        {"operations", toJson(operations)},
        {"bytes", isKnown ? json::Value(estimateTraffic(bytes)) : json::Value(nullptr)},
        {"inside",
         op->getParentOp() == function ? "" : op->getParentOp()->getName().getStringRef()}});
  }

  /// Its results come from its last command. What is passed to it, or what a loop reads from
  /// outside, lives to its end.
  void leaveRegions(Operation *op) {
    auto first = firstInside.find(op);
    if (first == firstInside.end())
      return;
    int64_t last = std::ssize(commands) - 1;
    for (Value result : op->getResults())
      writers[result] = last;
    for (Value operand : op->getOperands())
      if (auto *life = lives.find(getTensor(operand)); life != lives.end())
        life->second.last = last;
    if (isa<LoopLikeOpInterface>(op))
      for (auto &[tensor, life] : lives)
        if (life.first < first->second && life.last >= first->second)
          life.last = last;
  }

  /// Where the runtime's planner will put them.
  std::optional<ArenaPlan> plan(sw::ArenaOp arena) const {
    std::vector<ArenaItem> items;
    for (auto [buffer, birth, death] :
         llvm::zip_equal(arena.getBuffers(), arena.getBirths(), arena.getDeaths()))
      items.push_back({sizes.getBytes(buffer).value_or(0), birth, death});
    return planArena(items);
  }

  /// Allocations are drawn one above the other.
  json::Object describeMemory() const {
    json::Array blocks;
    int64_t top = 0;
    int64_t unknown = 0;
    auto add = [&](Value buffer, int64_t offset) {
      const auto *life = lives.find(buffer);
      std::optional<int64_t> bytes = sizes.getBytes(buffer);
      unknown += bytes ? 0 : 1;
      if (life != lives.end() && bytes)
        blocks.push_back(json::Object{{"offset", top + offset},
                                      {"bytes", *bytes},
                                      {"first", life->second.first},
                                      {"last", life->second.last},
                                      {"shape", spellShape(sizes.getType(buffer))}});
    };
    function->walk([&](Operation *op) {
      auto arena = dyn_cast<sw::ArenaOp>(op);
      if (std::optional<ArenaPlan> planned = arena ? plan(arena) : std::nullopt) {
        for (auto [buffer, offset] : llvm::zip_equal(arena.getBuffers(), planned->offsets))
          add(buffer, offset);
        top += planned->bytes;
      } else if (isa<memref::AllocOp>(op)) {
        add(op->getResult(0), 0);
        for (Operation *user : op->getUsers())
          if (auto view = dyn_cast<sw::ViewOp>(user); view && op->hasAttr("live_bytes"))
            add(view, static_cast<int64_t>(view.getOffset()));
        top += sizes.getBytes(op->getResult(0)).value_or(0);
      }
    });
    return json::Object{{"blocks", std::move(blocks)}, {"bytes", top}, {"unknown", unknown}};
  }

  func::FuncOp function;
  const HostSizes &sizes;
  json::Array commands;
  /// The last command that wrote each tensor.
  DenseMap<Value, int64_t> writers;
  llvm::MapVector<Value, Life> lives;
  DenseMap<Operation *, int64_t> firstInside;
};

} // namespace

json::Object describeFunction(func::FuncOp function, const HostSizes &sizes) {
  return FunctionReader(function, sizes).read();
}

} // namespace stepwell::report
