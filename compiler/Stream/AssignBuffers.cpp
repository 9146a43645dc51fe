// Turns the tensors of host code into buffers, in one walk:
//   %t = sw.dispatch @a outs(tensor.empty)       %m = memref.alloc
//   %u = sw.dispatch @b outs(%t)             ->  sw.dispatch @a outs(%m)
//   return %u                                    sw.dispatch @b outs(%m)
//                                                memref.copy %m, (sw.result 0)
// There is one rule. Whatever overwrites a tensor, or passes it into or out of a region, takes a
// buffer for itself: the tensor's own if nothing reads that later, and else a copy. So no two
// names that a region passes ever share memory, and no flags of ownership are needed at run time.
// A buffer that only comes back to where it came from is not passed at all.
//
// Upstream's One-Shot Bufferize does the same for any op, but in nearly cubic time.

#include "compiler/Dialect/HostCode.h"
#include "compiler/Dialect/Index.h"
#include "compiler/Stream/Liveness.h"
#include "compiler/Stream/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {
#define GEN_PASS_DEF_ASSIGNBUFFERSPASS
#include "compiler/Stream/Passes.h.inc"

/// Whether the result of `op` is its first operand's bytes, in the same order.
static bool isAlias(Operation *op) {
  return isReshape(op) || isa<sw::BarrierOp, sw::BitcastOp>(op);
}

static bool isTensor(Value value) { return isa<TensorType>(value.getType()); }

static Values tensorsOf(ValueRange values) { return llvm::filter_to_vector(values, isTensor); }

namespace {

/// What a tensor has become.
struct Placed {
  bool hasSizesOf(const Placed &other) const {
    return std::ranges::equal(sizes, other.sizes, &Index::isSameAs);
  }

  /// Null for a `tensor.empty`, which gets memory only where it is used.
  Value buffer;
  /// The temporary behind `buffer`, if that is this function's to overwrite.
  Value temporary;
  SmallVector<Index> sizes;
};

/// The tensors that enter a region, and those that leave it.
struct Passage {
  Block *block;
  SmallVector<Placed> entering;
  SmallVector<Placed> leaving;
};

/// What is known, before an op with regions runs, of a tensor that it gives.
struct Outcome {
  bool hasAllSizes() const {
    return llvm::all_of(sizes, [](auto size) { return size.has_value(); });
  }

  SmallVector<std::optional<Index>> sizes;
  /// Its memory, if that is the same on every path.
  std::optional<Placed> home;
};

class BufferAssigner {
public:
  explicit BufferAssigner(func::FuncOp function)
      : function(function), b(function.getLoc(), function.getContext()) {}

  void run() {
    findLastUses();
    Block &block = function.front();
    b.setInsertionPointToStart(&block);
    for (Value argument : tensorsOf(block.getArguments())) {
      argument.setType(getBufferType(argument.getType()));
      placed[argument] = borrow(argument);
    }
    convertOps(block);

    for (Operation *op : replaced)
      op->dropAllReferences();
    for (Operation *op : replaced)
      op->erase();
    function.walk([](Block *inner) {
      inner->eraseArguments([](BlockArgument argument) { return isTensor(argument); });
    });
    function.setType(
        b.getFunctionType(block.getArgumentTypes(), block.getTerminator()->getOperandTypes()));
  }

private:
  /// The first tensor to have the contents of `tensor`.
  Value getOrigin(Value tensor) const { return origins.lookup_or(tensor, tensor); }

  void findLastUses() {
    function.walk<WalkOrder::PreOrder>([&](Operation *op) {
      for (Value operand : tensorsOf(op->getOperands())) {
        if (isAlias(op))
          origins.try_emplace(op->getResult(0), getOrigin(operand));
        else if (!isa<tensor::DimOp>(op))
          lastUses.add(getOrigin(operand), op);
      }
    });
  }

  void convertOps(Block &block) {
    for (Operation &op : block) {
      moveTo(&op);
      if (convert(&op))
        replaced.push_back(&op);
    }
  }

  void moveTo(Operation *op) {
    b.setLoc(op->getLoc());
    b.setInsertionPoint(op);
  }

  /// Returns whether `op` has been replaced.
  bool convert(Operation *op) {
    if (auto barrier = dyn_cast<sw::BarrierOp>(op); barrier && !isTensor(barrier)) {
      barrier.replaceAllUsesWith(barrier.getValue());
      return true;
    }
    if (isa<scf::YieldOp, scf::ConditionOp>(op))
      return false;

    // Operands are read as plain values: a function's arguments have already changed type.
    return TypeSwitch<Operation *, bool>(op)
        .Case([&](scf::IfOp branch) { return convertBranch(branch); })
        .Case<scf::ForOp, scf::WhileOp>([&](auto) { return convertLoop(op); })
        .Case([&](tensor::EmptyOp empty) {
          placed[empty] = {nullptr, nullptr, getSizes(empty.getMixedSizes())};
          return true;
        })
        .Case([&](ub::PoisonOp poison) {
          auto type = dyn_cast<ShapedType>(poison.getType());
          if (!type)
            return false;
          Placed &value = placed[poison];
          for (int64_t size : type.getShape())
            value.sizes.emplace_back(std::max<int64_t>(size, 0));
          return true;
        })
        .Case<arith::ConstantOp, sw::ConstantOp>([&](auto constant) {
          if (!isTensor(constant))
            return false;
          placed[constant] = borrow(sw::ConstantOp::create(
              b, getBufferType(constant.getType()), cast<ElementsAttr>(constant.getValue())));
          return true;
        })
        .Case([&](sw::GlobalLoadOp load) {
          // A copy, because a later store must not change this value.
          placed[load] = copy(borrow(getGlobal(load.getGlobalAttr(), load.getType())), load);
          return true;
        })
        .Case([&](sw::GlobalStoreOp store) {
          Value value = read(op->getOperand(0));
          memref::CopyOp::create(b, value, getGlobal(store.getGlobalAttr(), value.getType()));
          return true;
        })
        .Case([&](tensor::DimOp dim) {
          Index wanted(b, dim.getIndex());
          Index size = 0;
          for (auto [i, candidate] : llvm::enumerate(placed[op->getOperand(0)].sizes))
            size = select(equal(wanted, Index(i)), candidate, size);
          dim.replaceAllUsesWith(size.get(b));
          return true;
        })
        .Case([&](tensor::ExtractOp extract) {
          op->replaceAllUsesWith(
              memref::LoadOp::create(b, read(op->getOperand(0)), extract.getIndices()));
          return true;
        })
        .Case<tensor::CastOp, sw::BarrierOp>(
            [&](auto) { return convertAlias(op, placed[op->getOperand(0)].sizes); })
        .Case([&](sw::BitcastOp bitcast) {
          auto type = cast<ShapedType>(bitcast.getType());
          return convertAlias(op, getSizes(getMixedValues(type.getShape(), bitcast.getSizes(), b)));
        })
        .Case([&](tensor::ExpandShapeOp expand) {
          return convertAlias(op, getSizes(expand.getMixedOutputShape()));
        })
        .Case([&](tensor::CollapseShapeOp collapse) {
          ArrayRef<Index> source = placed[op->getOperand(0)].sizes;
          SmallVector<Index> sizes;
          for (const ReassociationIndices &group : collapse.getReassociationIndices())
            sizes.push_back(product(source.slice(group.front(), group.size())));
          return convertAlias(op, sizes);
        })
        .Case([&](sw::DispatchOp dispatch) { return convertDispatch(dispatch); })
        .Case([&](func::ReturnOp) { return convertReturn(op); })
        .Case([&](sw::ExpectOp) {
          for (OpOperand &operand : op->getOpOperands())
            operand.set(read(operand.get()));
          return false;
        })
        .Default([](Operation *) { return false; });
  }

  bool convertDispatch(sw::DispatchOp dispatch) {
    Values inputs(llvm::map_range(dispatch.getInputs(), [&](Value input) { return read(input); }));
    SmallVector<Placed> destinations = takeAll(dispatch, dispatch.getDestinations());
    for (auto [result, destination] : llvm::zip(dispatch.getResults(), destinations))
      placed[result] = destination;
    sw::DispatchOp::create(b, TypeRange(), dispatch.getKernel(), inputs,
                           llvm::map_to_vector(destinations, std::mem_fn(&Placed::buffer)),
                           dispatch.getOperations())
        ->setDiscardableAttrs(dispatch->getDiscardableAttrDictionary());
    return true;
  }

  bool convertReturn(Operation *op) {
    for (auto [index, operand] : llvm::enumerate(op->getOpOperands())) {
      if (!placed.contains(operand.get()))
        continue;
      const Placed &value = placed[operand.get()];
      Type type = getBufferType(operand.get().getType());
      Value result = sw::ResultOp::create(b, type, index, getDynamicSizes(value, type));
      if (value.buffer)
        memref::CopyOp::create(b, value.buffer, result);
      operand.set(result);
    }
    return false;
  }

  bool convertAlias(Operation *op, SmallVector<Index> sizes) {
    auto type = cast<ShapedType>(op->getResult(0).getType());
    for (auto [size, known] : llvm::zip_equal(sizes, type.getShape()))
      if (ShapedType::isStatic(known))
        size = known;
    Placed result = reshape(placed[op->getOperand(0)], type, sizes);
    placed[op->getResult(0)] = result;
    return true;
  }

  /// Converts a region of `scf`. Its terminator is left with its scalars, for `pass` to add to.
  Passage convertRegion(Region &region) {
    Passage passage{&region.front()};
    b.setInsertionPointToStart(passage.block);
    for (Value tensor : tensorsOf(passage.block->getArguments())) {
      placed[tensor] =
          own(passage.block->addArgument(getBufferType(tensor.getType()), tensor.getLoc()));
      passage.entering.push_back(placed[tensor]);
    }
    convertOps(*passage.block);
    Operation *terminator = passage.block->getTerminator();
    passage.leaving = takeAll(terminator, terminator->getOperands());
    terminator->setOperands(unplaced(terminator->getOperands()));
    return passage;
  }

  static void pass(const Passage &passage, size_t position) {
    Operation *terminator = passage.block->getTerminator();
    terminator->insertOperands(terminator->getNumOperands(), passage.leaving[position].buffer);
  }

  bool convertBranch(scf::IfOp branch) {
    SmallVector<Passage> sides;
    for (Region *region : branch.getRegions())
      if (!region->empty())
        sides.push_back(convertRegion(*region));
    moveTo(branch);
    SmallVector<Outcome> outcomes;
    for (auto [i, tensor] : llvm::enumerate(tensorsOf(branch.getResults()))) {
      const Placed &first = sides[0].leaving[i];
      const Placed &second = sides[1].leaving[i];
      Outcome &outcome = outcomes.emplace_back();
      for (auto [size, other] : llvm::zip_equal(first.sizes, second.sizes))
        outcome.sizes.push_back(size.isSameAs(other) ? std::optional(size) : std::nullopt);
      if (first.temporary == second.temporary && first.hasSizesOf(second))
        outcome.home = first.buffer == second.buffer ? first : own(first.temporary);
      else
        for (const Passage &side : sides)
          pass(side, i);
    }
    return replaceRegionOp(branch, branch.getCondition(), outcomes);
  }

  /// A `while` has two regions, and the second receives what the results do. A `for` is both.
  bool convertLoop(Operation *loop) {
    SmallVector<Placed> initial = takeAll(loop, loop->getOperands());
    SmallVector<Passage> passages;
    for (Region &region : loop->getRegions())
      passages.push_back(convertRegion(region));
    const Passage &head = passages.front();
    const Passage &tail = passages.back();
    moveTo(loop);

    DenseMap<Value, Index> fixedSizes = findFixedSizes(initial, head, tail);
    auto describe = [&](const Placed &entering) {
      Outcome outcome;
      for (Index size : entering.sizes) {
        auto fixed = size.known() ? fixedSizes.end() : fixedSizes.find(size.get(b));
        if (fixed != fixedSizes.end())
          size = fixed->second;
        outcome.sizes.push_back(size.known() || fixed != fixedSizes.end() ? std::optional(size)
                                                                          : std::nullopt);
      }
      return outcome;
    };
    SmallVector<Outcome> outcomes = llvm::map_to_vector(tail.entering, describe);
    DenseMap<Value, size_t> positions;
    for (auto [j, entering] : llvm::enumerate(tail.entering))
      positions[entering.buffer] = j;

    Values operands = unplaced(loop->getOperands());
    Values unneeded;
    auto replaceArgument = [&](Value argument, Value buffer) {
      argument.replaceAllUsesWith(buffer);
      unneeded.push_back(argument);
    };
    for (auto [i, start] : llvm::enumerate(head.entering)) {
      auto found = positions.find(tail.leaving[i].temporary);
      size_t j = found == positions.end() ? 0 : found->second;
      bool comesBack = found != positions.end() &&
                       (&head == &tail ? j == i : head.leaving[j].temporary == start.buffer);
      if (comesBack && describe(start).hasAllSizes() && outcomes[j].hasAllSizes()) {
        outcomes[j].home = initial[i];
        replaceArgument(start.buffer, initial[i].buffer);
        if (Value second = tail.entering[j].buffer; second != start.buffer)
          replaceArgument(second, resolve(outcomes[j], second.getType()).buffer);
      } else {
        operands.push_back(initial[i].buffer);
        pass(tail, i);
      }
    }
    for (auto [j, outcome] : llvm::enumerate(outcomes))
      if (&head != &tail && !outcome.home)
        pass(head, j);
    for (const Passage &passage : passages)
      for (const Placed &entering : passage.entering)
        for (Index size : entering.sizes)
          if (!size.known() && fixedSizes.contains(size.get(b)))
            size.get(b).replaceAllUsesWith(fixedSizes[size.get(b)].get(b));
    for (Value argument : unneeded)
      argument.getParentBlock()->eraseArgument(cast<BlockArgument>(argument).getArgNumber());
    return replaceRegionOp(loop, operands, outcomes);
  }

  /// The sizes that enter a loop's regions and are the same on every trip, with their values.
  DenseMap<Value, Index> findFixedSizes(ArrayRef<Placed> initial, const Passage &head,
                                        const Passage &tail) {
    DenseMap<Value, Index> passedOn;
    if (&head != &tail)
      for (auto [from, to] : llvm::zip_equal(head.leaving, tail.entering))
        for (auto [size, received] : llvm::zip_equal(from.sizes, to.sizes))
          if (!received.known())
            passedOn[received.get(b)] = size;

    DenseMap<Value, Index> fixed;
    for (auto [first, start, end] : llvm::zip_equal(initial, head.entering, tail.leaving)) {
      for (auto [given, size, next] : llvm::zip_equal(first.sizes, start.sizes, end.sizes)) {
        Index source = next.known() ? next : passedOn.lookup_or(next.get(b), next);
        if (!size.known() && (source.isSameAs(size) || source.isSameAs(given)))
          fixed[size.get(b)] = given;
      }
    }
    for (auto [received, size] : passedOn)
      if (size.known() || fixed.contains(size.get(b)))
        fixed.try_emplace(received, size.known() ? size : fixed.lookup(size.get(b)));
    return fixed;
  }

  /// Replaces `op` by one that gives its scalars, and then the buffers that have no home.
  bool replaceRegionOp(Operation *op, ValueRange operands, ArrayRef<Outcome> outcomes) {
    Values scalars = llvm::filter_to_vector(Values(op->getResults()), std::not_fn(isTensor));
    Values tensors = tensorsOf(op->getResults());
    auto types = llvm::to_vector(ValueRange(scalars).getTypes());
    for (auto [tensor, outcome] : llvm::zip_equal(tensors, outcomes))
      if (!outcome.home)
        types.push_back(getBufferType(tensor.getType()));
    auto next = rebuild(b, op, operands, types)->result_begin();
    for (Value scalar : scalars)
      scalar.replaceAllUsesWith(*next++);
    for (auto [tensor, outcome] : llvm::zip_equal(tensors, outcomes))
      placed[tensor] = resolve(outcome, tensor.getType(), outcome.home ? Value() : *next++);
    return true;
  }

  Placed resolve(const Outcome &outcome, Type type, Value passed = nullptr) {
    SmallVector<Index> sizes;
    for (auto [i, size] : llvm::enumerate(outcome.sizes))
      sizes.push_back(size ? *size : sizeOf(b, passed, i));
    return passed ? Placed{passed, passed, sizes} : reshape(*outcome.home, type, sizes);
  }

  /// A buffer that `user` may keep or overwrite, for each tensor among `operands`.
  SmallVector<Placed> takeAll(Operation *user, ValueRange operands) {
    SmallVector<Placed> taken;
    for (Value tensor : operands) {
      if (!placed.contains(tensor))
        continue;
      const Placed &value = placed[tensor];
      Value origin = getOrigin(tensor);
      // Of several uses by one op, all but the last get their copies first.
      bool isLast =
          lastUses.isLast(origin, user) && --lastUses.in(user->getBlock(), origin).count == 0;
      taken.push_back(value.temporary && isLast ? value : copy(value, tensor));
    }
    return taken;
  }

  Values unplaced(ValueRange values) const {
    return llvm::filter_to_vector(values, [&](Value value) { return !placed.contains(value); });
  }

  /// The buffer to read `value` from, or `value` if it is a scalar.
  Value read(Value value) {
    auto found = placed.find(value);
    if (found == placed.end())
      return value;
    return found->second.buffer ? found->second.buffer : copy(found->second, value).buffer;
  }

  /// New memory for `tensor`, holding what `source` does.
  Placed copy(const Placed &source, Value tensor) {
    auto type = cast<MemRefType>(getBufferType(tensor.getType()));
    Value allocation = memref::AllocOp::create(b, type, getDynamicSizes(source, type));
    if (source.buffer)
      memref::CopyOp::create(b, source.buffer, allocation);
    return {allocation, allocation, source.sizes};
  }

  Placed reshape(const Placed &source, Type type, ArrayRef<Index> sizes) {
    Placed result = {source.buffer, source.temporary, SmallVector<Index>(sizes)};
    type = getBufferType(type);
    if (source.buffer && (source.buffer.getType() != type || !source.hasSizesOf(result)))
      result.buffer =
          sw::ViewOp::create(b, type, getRoot(source.buffer), 0, getDynamicSizes(result, type));
    return result;
  }

  Placed own(Value buffer) { return {buffer, buffer, sizesOf(b, buffer)}; }
  Placed borrow(Value buffer) { return {buffer, nullptr, sizesOf(b, buffer)}; }

  Value getGlobal(FlatSymbolRefAttr name, Type type) {
    return sw::GlobalBufferOp::create(b, getBufferType(type), name);
  }

  SmallVector<Index> getSizes(ArrayRef<OpFoldResult> sizes) {
    return llvm::map_to_vector(sizes, [&](OpFoldResult size) { return Index(b, size); });
  }

  Values getDynamicSizes(const Placed &value, Type type) {
    Values sizes;
    for (auto [size, known] : llvm::zip_equal(value.sizes, cast<ShapedType>(type).getShape()))
      if (ShapedType::isDynamic(known))
        sizes.push_back(size.get(b));
    return sizes;
  }

  func::FuncOp function;
  Emitter b;
  DenseMap<Value, Value> origins;
  LastUses lastUses;
  DenseMap<Value, Placed> placed;
  SmallVector<Operation *> replaced;
};

struct AssignBuffers : impl::AssignBuffersPassBase<AssignBuffers> {
  void runOnOperation() override { BufferAssigner(getOperation()).run(); }
};

} // namespace
} // namespace stepwell
