// Turns the tensors of host code into buffers, in one walk:
//   %t = sw.dispatch @a outs(tensor.empty)       %r = sw.result 0
//   %u = sw.dispatch @b outs(%t)             ->  sw.dispatch @a outs(%r)
//   return %u                                    sw.dispatch @b outs(%r)
// Upstream's One-Shot Bufferize does the same for any op, but in nearly cubic time.

#include "compiler/Dialect/Index.h"
#include "compiler/Stream/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {
#define GEN_PASS_DEF_ASSIGNBUFFERSPASS
#include "compiler/Stream/Passes.h.inc"

/// Whether the result of `op` is its first operand's elements, in the same order.
static bool isAlias(Operation *op) {
  return isa<tensor::CastOp, tensor::CollapseShapeOp, tensor::ExpandShapeOp, sw::BarrierOp>(op);
}

static bool isTensor(Value value) { return isa<TensorType>(value.getType()); }

namespace {

/// What a tensor has become.
struct Placed {
  /// The first tensor to have these contents; reshapes of it share the rest of this record too.
  Value origin;
  /// Null for a `tensor.empty`, which gets memory only where it is used.
  Value buffer;
  /// The allocation behind `buffer`, if it is this function's to overwrite.
  memref::AllocOp allocation;
  SmallVector<Index> sizes;
};

class BufferAssigner {
public:
  explicit BufferAssigner(func::FuncOp function)
      : function(function), block(function.front()), b(function.getLoc(), function.getContext()) {}

  void run() {
    findLastReads();
    b.setInsertionPointToStart(&block);
    for (BlockArgument argument : block.getArguments()) {
      if (!isTensor(argument))
        continue;
      argument.setType(getBufferType(argument.getType()));
      placed[argument] = {argument, argument, nullptr, sizesOf(b, argument)};
    }

    SmallVector<Operation *> replaced;
    function.walk<WalkOrder::PreOrder>([&](Operation *op) {
      b.setLoc(op->getLoc());
      b.setInsertionPoint(op);
      if (op != function && convert(op))
        replaced.push_back(op);
    });
    for (Operation *op : llvm::reverse(replaced))
      op->erase();
    function.setType(
        b.getFunctionType(block.getArgumentTypes(), block.getTerminator()->getOperandTypes()));
    freeTemporaries();
  }

private:
  void findLastReads() {
    DenseMap<Value, Value> origins;
    for (Operation &top : block) {
      top.walk([&](Operation *op) {
        for (Value operand : op->getOperands()) {
          if (!isTensor(operand) || isa<tensor::DimOp>(op))
            continue;
          Value origin = origins.lookup_or(operand, operand);
          if (isAlias(op))
            origins[op->getResult(0)] = origin;
          else
            lastReads[origin] = &top;
        }
      });
    }
  }

  /// Returns whether `op` has been replaced.
  bool convert(Operation *op) {
    if (auto barrier = dyn_cast<sw::BarrierOp>(op); barrier && !isTensor(barrier)) {
      barrier.replaceAllUsesWith(barrier.getValue());
      return true;
    }
    auto isPlaced = [&](Value value) { return placed.contains(value); };
    if (llvm::none_of(op->getOperands(), isPlaced) && llvm::none_of(op->getResults(), isTensor))
      return false;

    // Operands are read as plain values: a function's arguments have already changed type.
    return TypeSwitch<Operation *, bool>(op)
        .Case([&](tensor::EmptyOp empty) {
          placed[empty] = {empty, nullptr, nullptr, getSizes(empty.getMixedSizes())};
          return true;
        })
        .Case<arith::ConstantOp, sw::ConstantOp>([&](auto constant) {
          placeStatic(constant, sw::ConstantOp::create(b, getBufferType(constant.getType()),
                                                       cast<ElementsAttr>(constant.getValue())));
          return true;
        })
        .Case([&](sw::GlobalLoadOp load) {
          // A copy, because a later store must not change this value.
          placeStatic(load, getGlobal(load.getGlobalAttr(), load.getType()));
          placed[load] = copy(placed[load], load);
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
            [&](auto) { return reshape(op, placed[op->getOperand(0)].sizes); })
        .Case([&](tensor::ExpandShapeOp expand) {
          return reshape(op, getSizes(expand.getMixedOutputShape()));
        })
        .Case([&](tensor::CollapseShapeOp collapse) {
          ArrayRef<Index> source = placed[op->getOperand(0)].sizes;
          SmallVector<Index> sizes;
          for (const ReassociationIndices &group : collapse.getReassociationIndices())
            sizes.push_back(product(source.slice(group.front(), group.size())));
          return reshape(op, sizes);
        })
        .Case([&](sw::DispatchOp dispatch) { return convertDispatch(dispatch); })
        .Case([&](func::ReturnOp) { return convertReturn(op); })
        .Default([&](Operation *) {
          for (OpOperand &operand : op->getOpOperands())
            operand.set(read(operand.get()));
          return false;
        });
  }

  bool convertDispatch(sw::DispatchOp dispatch) {
    Values inputs(llvm::map_range(dispatch.getInputs(), [&](Value input) { return read(input); }));
    Values destinations;
    for (auto [tensor, result] :
         llvm::zip_equal(dispatch.getDestinations(), dispatch.getResults())) {
      Placed destination = placed[tensor];
      auto sharesContents = [&](Value other) {
        return placed.contains(other) && placed[other].origin == destination.origin;
      };
      bool isFree = destination.allocation && lastReads[destination.origin] == dispatch &&
                    llvm::count_if(dispatch->getOperands(), sharesContents) == 1;
      if (!isFree)
        destination = copy(destination, result);
      destination.origin = result;
      destinations.push_back(destination.buffer);
      placed[result] = destination;
    }
    sw::DispatchOp::create(b, TypeRange(), dispatch.getKernel(), inputs, destinations,
                           dispatch.getOperations());
    return true;
  }

  bool convertReturn(Operation *op) {
    for (auto [index, operand] : llvm::enumerate(op->getOpOperands())) {
      if (!placed.contains(operand.get()))
        continue;
      Placed value = placed[operand.get()];
      Type type = function.getResultTypes()[index];
      if (value.allocation && !returned.contains(value.allocation) && isShapeKnownInTime(value)) {
        operand.set(becomeResult(value, index, type));
        continue;
      }
      Value result = createResult(value, index, type);
      if (value.buffer)
        memref::CopyOp::create(b, value.buffer, result);
      operand.set(result);
    }
    return false;
  }

  /// Whether the final shape of `value` is known by the time that its memory is needed. It is not
  /// after a reshape to sizes that are computed, or checked, later.
  bool isShapeKnownInTime(const Placed &value) {
    if (value.buffer.getDefiningOp() == value.allocation)
      return true;
    auto allocated = cast<ShapedType>(value.allocation->getResult(0).getType());
    return allocated.hasStaticShape() &&
           llvm::all_of(value.sizes, [](Index size) { return size.known().has_value(); }) &&
           product(value.sizes).is(allocated.getNumElements());
  }

  Value becomeResult(Placed value, int64_t index, Type type) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(value.allocation);
    Value result = createResult(value, index, type);
    returned[value.allocation] =
        value.buffer == value.allocation.getResult()
            ? result
            : view(result, value.allocation.getType(), value.allocation.getDynamicSizes());
    return result;
  }

  void freeTemporaries() {
    for (auto [allocation, result] : returned) {
      allocation->replaceAllUsesWith(ValueRange(result));
      allocation->erase();
    }
    llvm::MapVector<Value, Operation *> lastUses;
    DenseMap<Value, Value> viewed;
    for (Operation &top : block) {
      if (auto allocation = dyn_cast<memref::AllocOp>(top))
        lastUses[allocation] = &top;
      top.walk([&](Operation *op) {
        for (Value operand : op->getOperands()) {
          Value buffer = viewed.lookup_or(operand, operand);
          if (isa<sw::ViewOp>(op) && operand == op->getOperand(0))
            viewed[op->getResult(0)] = buffer;
          if (lastUses.contains(buffer))
            lastUses[buffer] = &top;
        }
      });
    }
    for (auto [buffer, lastUse] : lastUses) {
      b.setInsertionPointAfter(lastUse);
      memref::DeallocOp::create(b, buffer.getLoc(), buffer);
    }
  }

  bool reshape(Operation *op, SmallVector<Index> sizes) {
    Placed result = placed[op->getOperand(0)];
    auto type = cast<ShapedType>(op->getResult(0).getType());
    for (auto [size, known] : llvm::zip_equal(sizes, type.getShape()))
      if (ShapedType::isStatic(known))
        size = known;
    result.sizes = std::move(sizes);
    if (result.buffer)
      result.buffer = view(result.buffer, type, getDynamicSizes(result, type));
    placed[op->getResult(0)] = result;
    return true;
  }

  /// New memory for `tensor`, holding what `source` does.
  Placed copy(const Placed &source, Value tensor) {
    auto type = cast<MemRefType>(getBufferType(tensor.getType()));
    auto allocation = memref::AllocOp::create(b, type, getDynamicSizes(source, type));
    if (source.buffer)
      memref::CopyOp::create(b, source.buffer, allocation);
    return {tensor, allocation, allocation, source.sizes};
  }

  /// The buffer to read `value` from, or `value` if it is a scalar.
  Value read(Value value) {
    auto found = placed.find(value);
    if (found == placed.end())
      return value;
    if (found->second.buffer)
      return found->second.buffer;
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPoint(block.findAncestorOpInBlock(*b.getInsertionPoint()));
    return copy(found->second, value).buffer;
  }

  void placeStatic(Value tensor, Value buffer) {
    placed[tensor] = {tensor, buffer, nullptr, sizesOf(b, buffer)};
  }

  Value getGlobal(FlatSymbolRefAttr name, Type type) {
    return sw::GlobalBufferOp::create(b, getBufferType(type), name);
  }

  Value createResult(const Placed &value, int64_t index, Type type) {
    return sw::ResultOp::create(b, getBufferType(type), index, getDynamicSizes(value, type));
  }

  Value view(Value buffer, Type type, ValueRange dynamicSizes) {
    return sw::ViewOp::create(b, getBufferType(type), buffer, 0, dynamicSizes);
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
  Block &block;
  Emitter b;
  DenseMap<Value, Placed> placed;
  /// For each origin, the last op of the function's block that reads its contents.
  DenseMap<Value, Operation *> lastReads;
  /// The allocations that turned out to be results, with what replaces each.
  llvm::MapVector<Operation *, Value> returned;
};

struct AssignBuffers : impl::AssignBuffersPassBase<AssignBuffers> {
  void runOnOperation() override { BufferAssigner(getOperation()).run(); }
};

} // namespace
} // namespace stepwell
