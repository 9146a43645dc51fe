// Turns an exported function into an `abi::Function`:
//   %t = memref.alloc(%n); sw.dispatch @k outs(%t); sw.fence; sw.dispatch @l outs(%t)
//   ->  slots[0] = n; slots[1] = table->allocate(call, F32, 1, slots); table->record(call, list)
// with the commands in a constant list. A buffer may live on a device, so host code holds it as a
// handle, a byte offset and its sizes, and never as a pointer.

#include "compiler/Codegen/Common/LowerToLLVM.h"
#include "compiler/Codegen/Common/NativeCalls.h"
#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Dialect/HostCode.h"
#include "compiler/HAL/CommandList.h"
#include "compiler/HAL/KernelTable.h"
#include "compiler/HAL/Passes.h"
#include "runtime/Abi.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Iterators.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {
#define GEN_PASS_DEF_LOWERHOSTPASS
#include "compiler/HAL/Passes.h.inc"

using abi::HostTable;
using abi::Opcode;

/// LLVM optimises a longer function in more than linear time, and to no purpose.
constexpr size_t kMostOptimizedOps = 2000;

static bool isBuffer(Value value) { return isa<MemRefType>(value.getType()); }

/// After a failure the runtime does nothing, and host code runs on with any values. Branching out
/// only where that could do harm keeps the blocks few, which LLVM needs to take linear time.
static bool mustNotFollowFailure(Operation *op) {
  bool endsTrip =
      op->hasTrait<OpTrait::IsTerminator>() && isa<LoopLikeOpInterface>(op->getParentOp());
  return endsTrip || isa<LoopLikeOpInterface>(op) ||
         (isa<arith::ArithDialect, affine::AffineDialect>(op->getDialect()) && !isSafeScalarOp(op));
}

namespace {

struct HostBuffer {
  Value handle;
  Index offset;
  SmallVector<Index> sizes;
};

class HostLowering {
public:
  HostLowering(func::FuncOp source, StringRef name, const LLVMTypeConverter &converter,
               const DenseMap<StringAttr, int64_t> &kernels, SymbolTableCollection &symbols)
      : source(source), converter(converter), kernels(kernels), symbols(symbols),
        b(source.getLoc(), source), native(b, source.getLoc()), pointer(native.pointerType()),
        i64(b.getI64Type()), function(native.createFunction(name, {pointer, pointer, pointer})),
        list(b, function, converter) {}

  LogicalResult run() {
    for (NamedAttribute attribute : source->getDiscardableAttrs())
      if (attribute.getName().strref().starts_with("sw."))
        function->setAttr(attribute.getName(), attribute.getValue());
    b.setInsertionPointToEnd(&function.front());
    unpackArguments();
    acquireSegments();
    Operation *first = &source.front().front();
    function.front().getOperations().splice(function.front().end(), source.front().getOperations());
    if (failed(lowerFrom(first)))
      return failure();
    list.finish();

    for (Operation *op : lowered)
      op->dropAllReferences();
    for (Operation *op : lowered)
      op->erase();
    source.erase();
    size_t count = 0;
    function.walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
      for (Region &region : op->getRegions())
        for (Block &block : region)
          block.eraseArguments([](BlockArgument argument) { return isBuffer(argument); });
      // Most constants, and the loads of most slots, have ended up in the list.
      if (op != function && op->getNumRegions() == 0 && isOpTriviallyDead(op))
        op->erase();
      else
        ++count;
    });
    if (count > kMostOptimizedOps) {
      function.setOptimizeNone(true);
      function.setNoInline(true);
    }
    return success();
  }

private:
  void unpackArguments() {
    int64_t words = 0;
    auto next = [&](Type type) { return native.load(type, function.getArgument(2), 8 * words++); };
    for (BlockArgument argument : source.getArguments()) {
      auto type = dyn_cast<MemRefType>(argument.getType());
      if (!type) {
        Value scalar = native.fromWord(next(i64), converter.convertType(argument.getType()));
        argument.replaceAllUsesWith(native.bridge(scalar, argument.getType()));
        continue;
      }
      Value handle = next(pointer);
      Values sizes(type.getNumDynamicDims());
      for (Value &size : sizes)
        size = native.bridge(next(i64), b.getIndexType());
      buffers[argument] = {handle, 0, getSizes(type, sizes)};
    }
  }

  void acquireSegments() {
    DenseMap<int64_t, Value> handles;
    source.walk([&](sw::SegmentOp segment) {
      int64_t index = segment.getGlobal() ? -1 : segment.getIndex();
      Value &handle = handles[index];
      if (!handle)
        handle = index < 0 ? acquire(offsetof(HostTable, globals), {})
                           : acquire(offsetof(HostTable, constants), word(index));
      buffers[segment] = {handle, 0, getSizes(segment.getType(), {})};
    });
  }

  /// Lowers `op` and the rest of its block.
  LogicalResult lowerFrom(Operation *op) {
    for (; op; op = op->getNextNode()) {
      b.setLoc(op->getLoc());
      b.setInsertionPoint(op);
      if (lowerName(op) || lowerCommand(op)) {
        lowered.push_back(op);
        continue;
      }
      if (mustNotFollowFailure(op))
        list.leaveIfFailed();
      else if (!isSafeScalarOp(op))
        list.flush();
      if (lowerCall(op)) {
        lowered.push_back(op);
      } else if (isa<scf::IfOp, scf::ForOp, scf::WhileOp>(op)) {
        if (failed(lowerRegions(op)))
          return failure();
      } else if (isa<scf::YieldOp, scf::ConditionOp>(op)) {
        op->setOperands(flatten(op->getOperands()));
      } else if (isa<memref::DimOp>(op)) {
        return op->emitOpError("must name one of its buffer's dimensions, by a constant");
      } else if (op->getNumRegions() != 0 || llvm::any_of(op->getOperands(), isBuffer) ||
                 llvm::any_of(op->getResults(), isBuffer)) {
        return op->emitOpError("is not supported in host code");
      }
    }
    return success();
  }

  /// Ops that only name a buffer or a size. This and the next two return whether `op` was theirs.
  bool lowerName(Operation *op) {
    return TypeSwitch<Operation *, bool>(op)
        .Case([](sw::SegmentOp) { return true; })
        .Case([&](sw::ViewOp view) {
          HostBuffer whole = buffers[view.getSource()];
          buffers[view] = {whole.handle, whole.offset + Index(view.getOffset()),
                           getSizes(view.getType(), view.getSizes())};
          return true;
        })
        .Case([&](memref::CastOp cast) {
          buffers[cast] = HostBuffer(buffers[cast.getSource()]);
          return true;
        })
        .Case([&](memref::DimOp dim) {
          ArrayRef<Index> sizes = buffers[dim.getSource()].sizes;
          auto index = static_cast<size_t>(dim.getConstantIndex().value_or(-1));
          if (index < sizes.size())
            dim.replaceAllUsesWith(sizes[index].get(b));
          return index < sizes.size();
        })
        .Default(false);
  }

  bool lowerCommand(Operation *op) {
    bool isLowered = true;
    TypeSwitch<Operation *>(op)
        .Case([&](sw::DispatchOp dispatch) { lowerDispatch(dispatch); })
        .Case([&](memref::CopyOp copy) {
          list.add(Opcode::Copy);
          addBinding(copy.getSource());
          addBinding(copy.getTarget());
          auto type = cast<ShapedType>(copy.getSource().getType());
          list.addOperand(getPacking(type) ? *getStaticBytes(type)
                                           : getArrayBytes(type.getElementType(),
                                                           buffers[copy.getSource()].sizes));
        })
        .Case([&](sw::FenceOp) { list.add(Opcode::Fence); })
        .Case([&](sw::WaitOp) { list.add(Opcode::Wait); })
        .Case([&](sw::AssertOp check) {
          list.add(Opcode::Check, std::ssize(check.getValues()));
          list.addText(describeLocation(check.getLoc()) + ": " + check.getMessage().str());
          for (Value operand : check.getOperands())
            list.addOperand(operand);
        })
        .Case([&](sw::ArenaOp arena) { lowerArena(arena); })
        .Default([&](Operation *) { isLowered = false; });
    return isLowered;
  }

  bool lowerCall(Operation *op) {
    bool isLowered = true;
    TypeSwitch<Operation *>(op)
        .Case([&](memref::AllocOp allocation) {
          SmallVector<Index> sizes = getSizes(allocation.getType(), allocation.getDynamicSizes());
          auto [type, shape] = getStorage(allocation.getType(), sizes);
          buffers[allocation] = {acquire(offsetof(HostTable, allocate),
                                         {word(type), word(std::ssize(shape)), spillSizes(shape)}),
                                 0, sizes};
        })
        .Case([&](memref::DeallocOp release) {
          list.call(offsetof(HostTable, release), nullptr, buffers[release.getMemref()].handle);
        })
        .Case([&](sw::ResultOp result) {
          SmallVector<Index> sizes = getSizes(result.getType(), result.getSizes());
          Value handle = acquire(offsetof(HostTable, tensorResult),
                                 {word(Index(result.getIndex())), spillSizes(sizes)});
          buffers[result] = {handle, 0, sizes};
        })
        .Case([&](memref::LoadOp load) { lowerLoad(load); })
        .Case([&](sw::ExpectOp expect) { lowerExpect(expect); })
        .Case([&](sw::ExpectTrueOp expect) { lowerExpectTrue(expect); })
        .Case([&](func::ReturnOp) { lowerReturn(op); })
        .Default([&](Operation *) { isLowered = false; });
    return isLowered;
  }

  /// Where `scf` passes a buffer, it comes to pass its fields, after all scalars.
  LogicalResult lowerRegions(Operation *op) {
    SmallVector<Type> types;
    for (Value result : op->getResults())
      if (!isBuffer(result))
        types.push_back(result.getType());
    for (Value result : llvm::make_filter_range(op->getResults(), isBuffer))
      llvm::append_range(types, getFieldTypes(result));
    Operation *flat = rebuild(b, op, flatten(op->getOperands()), types);
    lowered.push_back(op);

    ValueRange rest = flat->getResults();
    for (Value result : op->getResults()) {
      if (!isBuffer(result)) {
        result.replaceAllUsesWith(rest.front());
        rest = rest.drop_front();
      }
    }
    for (Value result : llvm::make_filter_range(op->getResults(), isBuffer))
      rest = rest.drop_front(receive(result, rest));

    bool mayHaveFailed = list.mayHaveFailed;
    for (Region &region : flat->getRegions()) {
      for (Block &block : region) {
        bool afterOthers = std::exchange(list.mayHaveFailed, mayHaveFailed);
        for (Value argument : llvm::filter_to_vector(block.getArguments(), isBuffer))
          receive(argument, llvm::map_to_vector(getFieldTypes(argument), [&](Type type) -> Value {
                    return block.addArgument(type, argument.getLoc());
                  }));
        if (failed(lowerFrom(&block.front())))
          return failure();
        list.mayHaveFailed |= afterOthers;
      }
    }
    return success();
  }

  SmallVector<Type> getFieldTypes(Value buffer) {
    SmallVector<Type> types = {pointer};
    types.append(1 + cast<MemRefType>(buffer.getType()).getNumDynamicDims(), b.getIndexType());
    return types;
  }

  Values flatten(ValueRange values) {
    Values flat = llvm::filter_to_vector(values, std::not_fn(isBuffer));
    for (Value buffer : llvm::make_filter_range(values, isBuffer)) {
      flat.append({buffers[buffer].handle, buffers[buffer].offset.get(b)});
      for (Index size : getDynamicSizes(buffer))
        flat.push_back(size.get(b));
    }
    return flat;
  }

  /// Takes `buffer` from the first of `fields`, and returns how many those are.
  size_t receive(Value buffer, ValueRange fields) {
    auto type = cast<MemRefType>(buffer.getType());
    ValueRange sizes = fields.slice(2, type.getNumDynamicDims());
    buffers[buffer] = {fields[0], Index(b, fields[1]), getSizes(type, sizes)};
    return 2 + sizes.size();
  }

  void describe(sw::DispatchOp dispatch) {
    list.add(Opcode::Describe);
    list.addSection([&] {
      list.addText(dispatch.getKernel().getLeafReference());
      list.addText(describeLocation(dispatch.getLoc()));
      auto counted = llvm::make_filter_range(dispatch->getOpOperands(), [](OpOperand &operand) {
        return isBuffer(operand.get()) && !isRepeated(operand);
      });
      list.addWords(std::distance(counted.begin(), counted.end()));
      for (OpOperand &operand : counted) {
        auto type = cast<MemRefType>(operand.get().getType());
        auto [element, shape] = getStorage(type, buffers[operand.get()].sizes);
        list.addWords({isPartial(operand), element, std::ssize(shape)});
        for (Index size : shape)
          list.addOperand(size);
      }
    });
  }

  void lowerDispatch(sw::DispatchOp dispatch) {
    describe(dispatch);
    int64_t bindings = 0;
    int64_t scalars = 0;
    for (Type type : dispatch.getArguments().getTypes()) {
      auto buffer = dyn_cast<MemRefType>(type);
      bindings += buffer ? 1 : 0;
      scalars += buffer ? buffer.getNumDynamicDims() : 1;
    }
    list.add(Opcode::Dispatch,
             {kernels.at(dispatch.getKernel().getLeafReference()), bindings, scalars});
    list.addOperand(dispatch.getOperations());
    for (Value argument : llvm::make_filter_range(dispatch.getArguments(), isBuffer))
      addBinding(argument);
    for (Value argument : dispatch.getArguments()) {
      if (!isBuffer(argument))
        list.addOperand(argument);
      else
        for (Index size : getDynamicSizes(argument))
          list.addOperand(size);
    }
  }

  void lowerArena(sw::ArenaOp arena) {
    int64_t slot = list.reserveSlots(arena->getNumResults());
    list.add(Opcode::Arena, {slot, std::ssize(arena.getBuffers())});
    ValueRange rest = arena.getSizes();
    for (auto [buffer, birth, death] :
         llvm::zip_equal(arena.getBuffers(), arena.getBirths(), arena.getDeaths())) {
      auto type = cast<MemRefType>(buffer.getType());
      buffers[buffer].sizes = getSizes(type, rest.take_front(type.getNumDynamicDims()));
      rest = rest.drop_front(type.getNumDynamicDims());
      auto [element, shape] = getStorage(type, buffers[buffer].sizes);
      list.addWords({birth, death, element, std::ssize(shape)});
      for (Index size : shape)
        list.addOperand(size);
    }
    list.flush();
    Value handle = list.loadSlot(slot, pointer);
    buffers[arena.getMemory()] = {handle, 0, {0}};
    for (Value buffer : arena.getBuffers()) {
      buffers[buffer].handle = handle;
      buffers[buffer].offset = {b, list.loadSlot(++slot, b.getIndexType())};
    }
  }

  /// The element type and the shape to allocate.
  static std::pair<int64_t, SmallVector<Index>> getStorage(MemRefType type, ArrayRef<Index> sizes) {
    if (getPacking(type))
      return {SW_TYPE_I8, {*getStaticBytes(type)}};
    return {getRuntimeType(type.getElementType()), SmallVector<Index>(sizes)};
  }

  void lowerLoad(memref::LoadOp load) {
    Index position = 0;
    for (auto [index, size] : llvm::zip_equal(load.getIndices(), buffers[load.getMemref()].sizes))
      position = position * size + Index(b, index);
    int64_t bytes = getElementBytes(load.getType());
    Value target = list.getAddress(list.reserveSlots(llvm::divideCeil(bytes, 8)));
    list.call(offsetof(HostTable, read), b.getI32Type(),
              {list.spill(bind(load.getMemref(), position * bytes)), target, word(bytes)});
    load.replaceAllUsesWith(native.bridge(
        native.load(converter.convertType(load.getType()), target, 0), load.getType()));
  }

  void lowerExpect(sw::ExpectOp expect) {
    auto type = cast<ShapedType>(expect.getActual().getType());
    auto tolerance = [&](FloatAttr value) {
      return LLVM::ConstantOp::create(b, value ? value : b.getF64FloatAttr(0));
    };
    auto refer = [&](Value array) {
      Values fields = bind(array);
      fields.push_back(spillSizes(buffers[array].sizes));
      return list.spill(fields);
    };
    Value expectation =
        list.spill({native.string(describeLocation(expect.getLoc()), symbols),
                    word(getRuntimeType(getDeclaredElementType(expect))), word(type.getRank()),
                    word(!expect.getAbsolute()), tolerance(expect.getAbsoluteAttr()),
                    tolerance(expect.getRelativeAttr())});
    list.call(offsetof(HostTable, expect), b.getI32Type(),
              {expectation, refer(expect.getActual()), refer(expect.getExpected())});
  }

  void lowerExpectTrue(sw::ExpectTrueOp expect) {
    emitIf(b, ~Condition(b, expect.getCondition()), [&] {
      std::string message = describeLocation(expect.getLoc()) + ": " + expect.getMessage().str();
      list.call(offsetof(HostTable, mismatch), nullptr, native.string(message, symbols));
    });
  }

  void lowerReturn(Operation *op) {
    for (auto [index, result] : llvm::enumerate(op->getOperands()))
      if (!isBuffer(result))
        list.call(offsetof(HostTable, scalarResult), nullptr,
                  {word(Index(index)), list.toWord(result)});
    LLVM::ReturnOp::create(b, native.integer(0, 32));
  }

  Value acquire(size_t entry, ValueRange arguments) { return list.call(entry, pointer, arguments); }

  Value word(Index value) {
    return value.known() ? native.integer(*value.known()) : native.bridge(value.get(b), i64);
  }

  /// The fields of an `abi::Binding`.
  Values bind(Value array, Index byteOffset = 0) {
    const HostBuffer &buffer = buffers[array];
    return {buffer.handle, word(buffer.offset + byteOffset)};
  }

  void addBinding(Value array) {
    list.addOperand(buffers[array].handle);
    list.addOperand(buffers[array].offset);
  }

  Value spillSizes(ArrayRef<Index> sizes) {
    return list.spill(llvm::map_to_vector(sizes, [&](Index size) { return word(size); }));
  }

  SmallVector<Index> getSizes(MemRefType type, ValueRange dynamicSizes) {
    return llvm::map_to_vector(getMixedValues(type.getShape(), dynamicSizes, b),
                               [&](OpFoldResult size) { return Index(b, size); });
  }

  SmallVector<Index> getDynamicSizes(Value buffer) {
    SmallVector<Index> sizes;
    for (auto [i, size] : llvm::enumerate(buffers[buffer].sizes))
      if (cast<MemRefType>(buffer.getType()).isDynamicDim(i))
        sizes.push_back(size);
    return sizes;
  }

  func::FuncOp source;
  const LLVMTypeConverter &converter;
  const DenseMap<StringAttr, int64_t> &kernels;
  SymbolTableCollection &symbols;
  Emitter b;
  NativeBuilder native;
  Type pointer;
  Type i64;
  LLVM::LLVMFuncOp function;
  CommandList list;
  DenseMap<Value, HostBuffer> buffers;
  SmallVector<Operation *> lowered;
};

struct LowerHost : impl::LowerHostPassBase<LowerHost> {
  void runOnOperation() override {
    ModuleOp variant = getOperation();
    DenseMap<StringAttr, int64_t> kernels;
    for (auto [number, kernel] : llvm::enumerate(getKernelTable(variant)))
      kernels[kernel.getSymNameAttr()] = number;

    // Users' names may be anything, `memcpy` included, so they stay in the signatures.
    auto functions = llvm::to_vector(variant.getOps<func::FuncOp>());
    for (auto [number, function] : llvm::enumerate(functions))
      function.setName("source." + std::to_string(number));
    LLVMTypeConverter converter(&getContext());
    SymbolTableCollection symbols;
    for (auto [number, function] : llvm::enumerate(functions))
      if (failed(
              HostLowering(function, "host." + std::to_string(number), converter, kernels, symbols)
                  .run()))
        return signalPassFailure();
    if (failed(convertToLLVM(variant, converter, RewritePatternSet(&getContext()))))
      signalPassFailure();
  }
};

} // namespace
} // namespace stepwell
