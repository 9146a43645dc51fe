// Makes a dispatch an ordinary function. It takes the bindings that it may read and then its push
// constants, and returns the bindings that it may write:
//   func @f() { %n = constant.load 0;  %x = subspan 0 readonly{%n};  %y = subspan 1 writeonly{%n} }
//   ->  func @f(%binding_0: tensor<?xf32>, %push_constant_0: i32) -> tensor<?xf32>

#include "compiler/Input/Iree/Accesses.h"
#include "compiler/Input/Iree/Binding.h"
#include "compiler/Input/Iree/Grid.h"
#include "compiler/Input/Iree/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <map>

namespace stepwell {
#define GEN_PASS_DEF_CONVERTDISPATCHESPASS
#include "compiler/Input/Iree/Passes.h.inc"

using namespace iree;

/// IREE's own limit is 64.
constexpr uint64_t kMostPushConstants = 1024;

/// Before IREE's `hal` phase, a dispatch takes its bindings as arguments.
static LogicalResult convertBindingArguments(Block &body) {
  for (BlockArgument argument : llvm::make_filter_range(body.getArguments(), isBindingArgument)) {
    auto bound = dyn_cast<BoundTensorType>(argument.getType());
    auto emit = [&](Emitter b, Type type, Value offset, ValueRange sizes) {
      return SubspanOp::create(b, type, nullptr, nullptr, argument.getArgNumber(), offset, sizes);
    };
    for (Operation *user : llvm::to_vector(argument.getUsers())) {
      Emitter b(user->getLoc(), user);
      if (auto subspan = dyn_cast<ArgumentSubspanOp>(user))
        user->replaceAllUsesWith(
            emit(b, subspan.getType(), subspan.getOffset(), subspan.getSizes()));
      else if (auto tie = dyn_cast<TieShapeOp>(user))
        user->replaceAllUsesWith(emit(b, tie.getType(), nullptr, tie.getSizes()));
      else
        continue;
      user->erase();
    }
    if (argument.use_empty())
      continue;
    if (!bound || !bound.getTensor().hasStaticShape())
      return emitError(argument.getLoc(), "this binding is used with no type, or with no sizes");
    argument.replaceAllUsesWith(
        emit(Emitter::atBlockBegin(argument.getLoc(), &body), bound, nullptr, {}));
  }
  body.eraseArguments(isBindingArgument);
  return success();
}

static Location nameAt(const Twine &name, Location location) {
  return NameLoc::get(StringAttr::get(location.getContext(), name), location);
}

static LogicalResult convertPushConstants(func::FuncOp function) {
  SmallVector<PushConstantOp> loads;
  std::optional<uint64_t> declared;
  uint64_t used = 0;
  function.walk([&](Operation *op) {
    auto subspan = dyn_cast<SubspanOp>(op);
    auto load = dyn_cast<PushConstantOp>(op);
    declared = std::max(declared, subspan ? subspan.getConstants()
                                  : load  ? load.getConstants()
                                          : std::nullopt);
    if (load) {
      loads.push_back(load);
      used = std::max(used, load.getOrdinal() + 1);
    }
  });
  uint64_t count = declared.value_or(used);
  if (count > kMostPushConstants)
    return function.emitError() << "this dispatch has " << count << " push constants; the limit is "
                                << kMostPushConstants;
  Values words;
  for (uint64_t i : llvm::seq(count))
    words.push_back(
        function.front().addArgument(IntegerType::get(function.getContext(), 32),
                                     nameAt("push_constant_" + Twine(i), function.getLoc())));
  for (PushConstantOp load : loads) {
    if (load.getOrdinal() >= count)
      return load.emitError() << "there is no push constant " << load.getOrdinal()
                              << ": the layout has " << count;
    Emitter b(load.getLoc(), load);
    Value word = words[load.getOrdinal()];
    if (load.getType().isIndex())
      word = arith::IndexCastUIOp::create(b, load.getType(), word);
    else if (load.getType().isF32())
      word = arith::BitcastOp::create(b, load.getType(), word);
    load.replaceAllUsesWith(word);
    load.erase();
  }
  return success();
}

namespace {

class DispatchConverter {
public:
  explicit DispatchConverter(func::FuncOp function)
      : function(function), body(function.front()), b(function.getLoc(), function.getContext()) {}

  LogicalResult run() {
    if (!function.getBody().hasOneBlock() || function.getNumResults() != 0)
      return function.emitError("a dispatch must be one block, and return nothing");
    if (failed(convertBindingArguments(body)) || failed(convertPushConstants(function)) ||
        failed(prepareAccesses(body)) ||
        failed(expandGrid(body, [](Emitter &) { return Values(); })))
      return failure();
    auto subspans = llvm::to_vector(body.getOps<SubspanOp>());
    for (SubspanOp subspan : subspans)
      ++getSlot(subspan).missing;
    for (Operation &op : llvm::make_early_inc_range(body)) {
      b = Emitter(op.getLoc(), &op);
      auto subspan = dyn_cast<SubspanOp>(op);
      if (failed(subspan ? declare(subspan) : convert(&op)))
        return failure();
    }
    for (SubspanOp subspan : subspans)
      subspan.erase();

    Values results;
    for (Slot &slot : llvm::make_second_range(slots))
      if (slot.binding.isWritable())
        results.push_back(slot.binding.getBuffer());
    body.getTerminator()->setOperands(results);
    function.removeArgAttrsAttr();
    function.setType(b.getFunctionType(body.getArgumentTypes(), ValueRange(results).getTypes()));
    return success();
  }

private:
  struct Slot {
    Binding binding;
    /// Subspans that are yet to come.
    int64_t missing = 0;
    bool isArgument = false;
  };

  Slot &getSlot(Value view) {
    auto subspan = view.getDefiningOp<SubspanOp>();
    std::pair key(subspan.getSet().value_or(0), subspan.getBinding());
    return slots.try_emplace(key, Slot{Binding(b)}).first->second;
  }

  LogicalResult declare(SubspanOp subspan) {
    Slot &slot = getSlot(subspan);
    if (failed(slot.binding.add(subspan)))
      return failure();
    if (--slot.missing > 0)
      return success();
    std::string name = "binding_" + std::to_string(subspan.getBinding());
    if (subspan.getSet().value_or(0) != 0)
      name = "set_" + std::to_string(*subspan.getSet()) + "_" + name;
    Value argument;
    if (slot.binding.isReadable()) {
      unsigned position = 0;
      for (auto other = slots.begin(); &other->second != &slot; ++other)
        position += other->second.isArgument ? 1 : 0;
      argument =
          body.insertArgument(position, slot.binding.getType(), nameAt(name, subspan.getLoc()));
      slot.isArgument = true;
    }
    slot.binding.start(argument, name);
    return success();
  }

  /// Each op at the top takes its subspans from the buffers and puts them back, so that it sees
  /// what earlier ones stored through any other.
  LogicalResult convert(Operation *op) {
    llvm::MapVector<Value, bool> accesses = findAccesses(op);
    if (accesses.empty())
      return success();
    Contents contents;
    for (auto [view, isStored] : accesses) {
      if (!view.getDefiningOp<SubspanOp>() || getSlot(view).missing > 0)
        return op->emitError("this uses a binding before all of its subspans are known");
      Binding &binding = getSlot(view).binding;
      contents[view] = isWholeStore(op) ? nullptr : binding.read(view);
      for (auto [other, isOtherStored] : accesses) {
        if (other == view)
          break;
        if ((isStored || isOtherStored) && &getSlot(other).binding == &binding)
          binding.checkApart(view, other);
      }
    }
    b.setInsertionPointAfter(op);
    if (failed(convertAccesses(op, contents)))
      return failure();
    for (auto [view, isStored] : accesses)
      if (isStored)
        getSlot(view).binding.write(view, contents[view]);
    return success();
  }

  func::FuncOp function;
  Block &body;
  Emitter b;
  /// By set and binding.
  std::map<std::pair<uint64_t, uint64_t>, Slot> slots;
};

struct ConvertDispatches : impl::ConvertDispatchesPassBase<ConvertDispatches> {
  void runOnOperation() override {
    if (isDispatch(getOperation()) && failed(DispatchConverter(getOperation()).run()))
      signalPassFailure();
  }
};

} // namespace
} // namespace stepwell
