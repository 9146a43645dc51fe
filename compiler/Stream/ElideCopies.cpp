// Lets a temporary be the buffer that it is copied from or to, where nothing could tell:
//   %m = alloc; copy @cache, %m; update %m; copy %m, @cache   ->  update @cache
//   %m = alloc; compute %m; copy %m, (sw.result 0)            ->  compute (sw.result 0)

#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Dialect/HostCode.h"
#include "compiler/Dialect/Index.h"
#include "compiler/Stream/Liveness.h"
#include "compiler/Stream/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace stepwell {
#define GEN_PASS_DEF_ELIDECOPIESPASS
#include "compiler/Stream/Passes.h.inc"

static Attribute getGlobal(Value buffer) {
  auto access = getRoot(buffer).getDefiningOp<sw::GlobalBufferOp>();
  return access ? access.getGlobalAttr() : nullptr;
}

/// How many of the sorted `times` are in [begin, end).
static int64_t countBetween(ArrayRef<int64_t> times, int64_t begin, int64_t end) {
  return llvm::lower_bound(times, end) - llvm::lower_bound(times, begin);
}

namespace {

/// Gives a loaded value the global's own memory. A value that is only read needs no store to come
/// while it lives. One that is updated must also be stored back whenever it has been, with nobody
/// looking at the global meanwhile.
class GlobalElider {
public:
  explicit GlobalElider(func::FuncOp function) : timeline(function) {
    function.walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (auto copy = dyn_cast<memref::CopyOp>(op)) {
        if (Attribute global = getGlobal(copy.getTarget()))
          globals[global].stores.push_back(timeline.begin(op));
        if (Attribute global = getGlobal(copy.getSource())) {
          globals[global].loads.push_back(timeline.begin(op));
          loads[copy.getTarget()] = {copy, global};
          return;
        }
      }
      for (OpOperand &operand : op->getOpOperands())
        if (auto *load = loads.find(getRoot(operand.get())); load != loads.end())
          load->second.add(operand);
    });
  }

  void run() {
    for (auto &[temporary, load] : loads) {
      if (!canShare(load))
        continue;
      temporary.replaceAllUsesWith(load.copy.getSource());
      temporary.getDefiningOp()->erase();
      load.copy.erase();
      for (Operation *store : load.stores)
        store->erase();
    }
  }

private:
  struct Global {
    SmallVector<int64_t> loads;
    SmallVector<int64_t> stores;
    /// When the last of the values that share its memory so far dies.
    int64_t sharedUntil = 0;
  };

  struct Load {
    void add(OpOperand &use) {
      lastUse = use.getOwner();
      isTaken |= takesBuffers(lastUse);
      auto transfer = dyn_cast<memref::CopyOp>(lastUse);
      if (transfer && getGlobal(transfer.getTarget()) == global)
        stores.push_back(transfer);
      else if (auto dispatch = dyn_cast<sw::DispatchOp>(lastUse);
               dispatch && dispatch.isDpsInit(&use))
        writes.push_back(dispatch);
    }

    memref::CopyOp copy;
    Attribute global;
    Operation *lastUse = copy;
    bool isTaken = false;
    SmallVector<Operation *> writes;
    /// Those of this value to the same global.
    SmallVector<Operation *> stores;
  };

  bool canShare(const Load &load) {
    Global &global = globals[load.global];
    auto outermost = [&](Operation *op) {
      return load.copy->getBlock()->findAncestorOpInBlock(*op);
    };
    int64_t birth = timeline.end(load.copy);
    int64_t death = timeline.end(outermost(load.lastUse));
    if (load.isTaken || countBetween(global.stores, birth, death) != std::ssize(load.stores))
      return false;
    if (!load.writes.empty()) {
      if (load.stores.empty())
        return false;
      Operation *store = load.stores.back();
      if (!store->getBlock()->findAncestorOpInBlock(*load.writes.front()) ||
          timeline.begin(store) < timeline.begin(load.writes.back()) ||
          countBetween(global.loads, birth, timeline.end(outermost(store))) != 0 ||
          global.sharedUntil > timeline.begin(outermost(load.writes.front())))
        return false;
    }
    global.sharedUntil = std::max(global.sharedUntil, death);
    return true;
  }

  Timeline timeline;
  DenseMap<Attribute, Global> globals;
  llvm::MapVector<Value, Load> loads;
};

/// Has a result computed where the caller wants it.
class ResultElider {
public:
  explicit ResultElider(func::FuncOp function)
      : function(function), timeline(function), b(function.getLoc(), function.getContext()) {
    function.walk([&](sw::AssertOp check) { checks.push_back(timeline.begin(check)); });
  }

  void run() {
    for (auto copy : llvm::to_vector(function.getOps<memref::CopyOp>())) {
      auto result = copy.getTarget().getDefiningOp<sw::ResultOp>();
      if (!result)
        continue;
      if (Value buffer = placeInResult(copy.getSource(), copy->getBlock(), result.getIndex())) {
        copy.erase();
        result.replaceAllUsesWith(buffer);
        result.erase();
      }
    }
  }

private:
  /// Makes `buffer`, which is in use at the end of `block`, result `index`. Null if it cannot be.
  Value placeInResult(Value buffer, Block *block, int64_t index) {
    Value root = getRoot(buffer);
    if (root.getParentBlock() != block || !isTemporary(root))
      return nullptr;
    if (auto branch = buffer.getDefiningOp<scf::IfOp>()) {
      for (scf::YieldOp yield : {branch.thenYield(), branch.elseYield()}) {
        OpOperand &given = yield->getOpOperand(cast<OpResult>(buffer).getResultNumber());
        Value result = placeInResult(given.get(), yield->getBlock(), index);
        if (!result) {
          b = Emitter(yield.getLoc(), yield);
          result = sw::ResultOp::create(b, buffer.getType(), index, getDynamicSizes(given.get()));
          memref::CopyOp::create(b, given.get(), result);
        }
        given.set(result);
      }
      return buffer;
    }

    auto allocation = root.getDefiningOp<memref::AllocOp>();
    auto view = buffer.getDefiningOp<sw::ViewOp>();
    if (!allocation || (view && !isKnownInTime(view, allocation)))
      return nullptr;
    b = Emitter(allocation.getLoc(), allocation);
    Value result = sw::ResultOp::create(b, buffer.getType(), index,
                                        view ? view.getSizes() : allocation.getDynamicSizes());
    allocation.replaceAllUsesWith(
        view ? sw::ViewOp::create(b, root.getType(), result, 0, allocation.getDynamicSizes())
             : result);
    allocation.erase();
    return result;
  }

  /// Whether the shape of `view` has been computed, and checked, when its memory is needed.
  bool isKnownInTime(sw::ViewOp view, memref::AllocOp allocation) const {
    if (view.getType() == allocation.getType() && view.getSizes() == allocation.getDynamicSizes())
      return true;
    if (view.getType().hasStaticShape() && allocation.getType().hasStaticShape())
      return getStaticBytes(view.getType()) == getStaticBytes(allocation.getType());
    int64_t needed = timeline.begin(allocation);
    return countBetween(checks, needed, timeline.begin(view)) == 0 &&
           llvm::all_of(view.getSizes(),
                        [&](Value size) { return timeline.ready(size) <= needed; });
  }

  Values getDynamicSizes(Value buffer) {
    Values sizes;
    for (auto [i, size] : llvm::enumerate(cast<ShapedType>(buffer.getType()).getShape()))
      if (ShapedType::isDynamic(size))
        sizes.push_back(sizeOf(b, buffer, i).get(b));
    return sizes;
  }

  func::FuncOp function;
  Timeline timeline;
  Emitter b;
  SmallVector<int64_t> checks;
};

struct ElideCopies : impl::ElideCopiesPassBase<ElideCopies> {
  void runOnOperation() override {
    GlobalElider(getOperation()).run();
    ResultElider(getOperation()).run();
  }
};

} // namespace
} // namespace stepwell
