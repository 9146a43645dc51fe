// Commands run here one after another, but a device need not run them so. This checks that no order
// which the fences and waits of host code allow could give another result.

#include "simulator/Ops/Sw.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

#include <deque>

namespace stepwell::sim {
namespace {

struct Access {
  bool conflictsWith(const Access &other) const {
    return buffer == other.buffer && first < other.end && other.first < end &&
           (isWrite || other.isWrite);
  }

  Operation *op;
  BufferRef buffer;
  int64_t first;
  int64_t end;
  bool isWrite;
};

/// The accesses of commands that may not have finished, oldest first.
struct PendingCommands {
  std::deque<Access> accesses;
  /// How many of the last come after the last fence.
  size_t unfenced = 0;
  /// Until fences are placed, host code simply runs in order.
  DenseMap<Operation *, bool> isOrderedByFences;
};

} // namespace

static void checkOrder(PendingCommands &pending, Operation *function, const Access &access,
                       bool isCommand) {
  size_t count = isCommand ? pending.unfenced : pending.accesses.size();
  for (const Access &earlier :
       llvm::drop_begin(pending.accesses, pending.accesses.size() - count)) {
    if (!access.conflictsWith(earlier))
      continue;
    auto [known, isNew] = pending.isOrderedByFences.try_emplace(function);
    if (isNew)
      function->walk([&, &found = known->second](Operation *op) {
        found |= isa<sw::FenceOp, sw::WaitOp>(op);
      });
    if (known->second)
      illegal("it may race with the command at " + describeLocation(earlier.op->getLoc()) +
              " for bytes " + Twine(std::max(access.first, earlier.first)) + " up to " +
              Twine(std::min(access.end, earlier.end)) + " of a buffer: no '" +
              (isCommand ? "sw.fence" : "sw.wait") + "' stands between them");
  }
}

static void noteAccesses(Machine &machine, Operation *function, ArrayRef<Access> accesses,
                         bool isCommand) {
  constexpr size_t kMostRemembered = 1024;
  auto &pending = machine.getState<PendingCommands>();
  pending.unfenced = std::min(pending.unfenced, pending.accesses.size());
  for (const Access &access : accesses)
    checkOrder(pending, function, access, isCommand);
  if (!isCommand)
    return;
  pending.accesses.insert(pending.accesses.end(), accesses.begin(), accesses.end());
  pending.unfenced += accesses.size();
  while (pending.accesses.size() > kMostRemembered)
    pending.accesses.pop_front();
}

/// Adds a check before the rule of an op that touches the buffers among its operands, and writes
/// those from number `getFirstWritten(op)` on.
template <typename Op>
static void watchAccesses(Rules &rules, bool isCommand, unsigned (*getFirstWritten)(Op)) {
  Rules::Rule &rule = rules.byName[Op::getOperationName()];
  rule = [plain = rule, isCommand, getFirstWritten](Translator &t, Operation *op) {
    auto function = op->getParentOfType<func::FuncOp>();
    SmallVector<std::tuple<ArraySlot, Type, bool>> buffers;
    for (OpOperand &use : op->getOpOperands())
      if (isa<MemRefType>(use.get().getType()))
        buffers.emplace_back(t.array(use.get()), use.get().getType(),
                             use.getOperandNumber() >= getFirstWritten(cast<Op>(op)));
    if (function && getTarget(op) && !buffers.empty())
      t.emit([op, function, buffers, isCommand](Frame &f) {
        SmallVector<Access> accesses;
        for (auto [slot, type, isWrite] : buffers) {
          int64_t first = f[slot].origin + f[slot].offset * f[slot].element.stride() / 8;
          accesses.push_back(
              {op, f[slot].buffer, first, first + countBytes(f[slot], type), isWrite});
        }
        for (auto [i, access] : llvm::enumerate(accesses))
          for (const Access &other : ArrayRef(accesses).take_front(i))
            if (isa<sw::DispatchOp>(op) && access.conflictsWith(other))
              illegal("a destination overlaps another operand");
        noteAccesses(f.machine, function, accesses, isCommand);
      });
    plain(t, op);
  };
}

void addOrderingRules(Rules &rules) {
  watchAccesses<sw::DispatchOp>(rules, /*isCommand=*/true, [](sw::DispatchOp op) {
    return static_cast<unsigned>(op.getInputs().size());
  });
  watchAccesses<memref::CopyOp>(rules, /*isCommand=*/true, [](memref::CopyOp) { return 1U; });
  watchAccesses<memref::LoadOp>(rules, /*isCommand=*/false, [](memref::LoadOp) { return 1U; });
  watchAccesses<memref::StoreOp>(rules, /*isCommand=*/false, [](memref::StoreOp) { return 1U; });
  rules.add([](Translator &t, sw::FenceOp) {
    t.emit([](Frame &f) { f.machine.getState<PendingCommands>().unfenced = 0; });
  });
  rules.add([](Translator &t, sw::WaitOp) { t.emit([](Frame &f) { finishCommands(f.machine); }); });
  Rules::Rule &expect = rules.byName[sw::ExpectOp::getOperationName()];
  expect = [plain = expect](Translator &t, Operation *op) {
    t.emit([](Frame &f) { finishCommands(f.machine); });
    plain(t, op);
  };
}

void finishCommands(Machine &machine) { machine.getState<PendingCommands>().accesses.clear(); }

} // namespace stepwell::sim
