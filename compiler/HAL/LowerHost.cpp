// Turns an exported function into an `abi::Function`:
//   %t = memref.alloc(%n); sw.dispatch @k outs(%t)
//   ->  t = table->allocate(call, 4, 1, &n); table->dispatch(call, 0, {t, 0}, 1, &n, 1, ...)
// with an early return after each call that can fail. A buffer may live on a device, so host code
// holds it as a handle, a byte offset and its sizes, and never as a pointer.

#include "compiler/Codegen/Common/LowerToLLVM.h"
#include "compiler/Codegen/Common/NativeCalls.h"
#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Dialect/Index.h"
#include "compiler/HAL/KernelTable.h"
#include "compiler/HAL/Passes.h"
#include "runtime/Abi.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

namespace stepwell {
#define GEN_PASS_DEF_LOWERHOSTPASS
#include "compiler/HAL/Passes.h.inc"

using abi::HostTable;

namespace {

struct HostBuffer {
  Value handle;
  Index offset;
  SmallVector<Index> sizes;
};

class HostLowering {
public:
  HostLowering(func::FuncOp source, const LLVMTypeConverter &converter,
               const DenseMap<StringAttr, int64_t> &kernels, SymbolTableCollection &symbols)
      : source(source), converter(converter), kernels(kernels), symbols(symbols),
        b(source.getLoc(), source), native(b, source.getLoc()), pointer(native.pointerType()),
        i64(b.getI64Type()) {}

  void run(StringRef name) {
    function = native.createFunction(name, {pointer, pointer, pointer});
    for (NamedAttribute attribute : source->getDiscardableAttrs())
      if (attribute.getName().strref().starts_with("sw."))
        function->setAttr(attribute.getName(), attribute.getValue());
    b.setInsertionPointToStart(&function.front());
    unpackArguments();
    function.front().getOperations().splice(function.front().end(), source.front().getOperations());

    SmallVector<Operation *> lowered;
    function.walk([&](Operation *op) {
      b.setLoc(op->getLoc());
      b.setInsertionPoint(op);
      if (lower(op))
        lowered.push_back(op);
    });
    for (Operation *op : llvm::reverse(lowered))
      op->erase();
    function.walk([&](sw::AssertOp check) {
      lowerAssert(check, symbols, [&](NativeBuilder &at, ValueRange report) {
        return at.call(function.getArgument(0), offsetof(HostTable, fail), b.getI32Type(),
                       {function.getArgument(1), report[0], report[1], report[2]});
      });
    });
    source.erase();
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

  /// Returns whether `op` has been replaced.
  bool lower(Operation *op) {
    bool isLowered = true;
    TypeSwitch<Operation *>(op)
        .Case([&](memref::AllocOp allocation) { lowerAllocation(allocation); })
        .Case([&](memref::DeallocOp release) {
          call(offsetof(HostTable, release), nullptr, buffers[release.getMemref()].handle);
        })
        .Case([&](sw::ResultOp result) {
          SmallVector<Index> sizes = getSizes(result.getType(), result.getSizes());
          Value handle = acquire(offsetof(HostTable, tensorResult),
                                 {word(Index(result.getIndex())), spillSizes(sizes)});
          buffers[result] = {handle, 0, sizes};
        })
        .Case([&](sw::SegmentOp segment) {
          Value handle = segment.getGlobal() ? acquire(offsetof(HostTable, globals), {})
                                             : acquire(offsetof(HostTable, constants),
                                                       word(Index(segment.getIndex())));
          buffers[segment] = {handle, 0, getSizes(segment.getType(), {})};
        })
        .Case([&](sw::ViewOp view) {
          HostBuffer whole = buffers[view.getSource()];
          buffers[view] = {whole.handle, whole.offset + Index(view.getOffset()),
                           getSizes(view.getType(), view.getSizes())};
        })
        .Case([&](memref::CastOp cast) { buffers[cast] = HostBuffer(buffers[cast.getSource()]); })
        .Case([&](memref::DimOp dim) {
          dim.replaceAllUsesWith(buffers[dim.getSource()].sizes[*dim.getConstantIndex()].get(b));
        })
        .Case([&](memref::CopyOp copy) { lowerCopy(copy); })
        .Case([&](memref::LoadOp load) { lowerLoad(load); })
        .Case([&](sw::DispatchOp dispatch) { lowerDispatch(dispatch); })
        .Case([&](sw::ExpectOp expect) { lowerExpect(expect); })
        .Case([&](sw::ExpectTrueOp expect) { lowerExpectTrue(expect); })
        .Case([&](func::ReturnOp) { lowerReturn(op); })
        .Default([&](Operation *) { isLowered = false; });
    return isLowered;
  }

  void lowerAllocation(memref::AllocOp allocation) {
    MemRefType type = allocation.getType();
    SmallVector<Index> sizes = getSizes(type, allocation.getDynamicSizes());
    Value handle =
        acquire(offsetof(HostTable, allocate), {word(getElementBytes(type.getElementType())),
                                                word(type.getRank()), spillSizes(sizes)});
    buffers[allocation] = {handle, 0, sizes};
  }

  void lowerCopy(memref::CopyOp copy) {
    Index bytes = product(buffers[copy.getSource()].sizes) *
                  getElementBytes(getElementTypeOrSelf(copy.getSource()));
    command(offsetof(HostTable, copy), {native.spill(bind(copy.getSource())),
                                        native.spill(bind(copy.getTarget())), word(bytes)});
  }

  void lowerLoad(memref::LoadOp load) {
    Index position = 0;
    for (auto [index, size] : llvm::zip_equal(load.getIndices(), buffers[load.getMemref()].sizes))
      position = position * size + Index(b, index);
    int64_t bytes = getElementBytes(load.getType());
    Type type = converter.convertType(load.getType());
    Value slot = native.allocate(type);
    command(offsetof(HostTable, read),
            {native.spill(bind(load.getMemref(), position * bytes)), slot, word(bytes)});
    load.replaceAllUsesWith(native.bridge(native.load(type, slot, 0), load.getType()));
  }

  void lowerDispatch(sw::DispatchOp dispatch) {
    Values bindings;
    Values scalars;
    for (Value argument : dispatch.getArguments()) {
      auto type = dyn_cast<MemRefType>(argument.getType());
      if (!type) {
        scalars.push_back(toWord(argument));
        continue;
      }
      bindings.append(bind(argument));
      for (auto [size, known] : llvm::zip_equal(buffers[argument].sizes, type.getShape()))
        if (ShapedType::isDynamic(known))
          scalars.push_back(word(size));
    }
    command(offsetof(HostTable, dispatch),
            {word(kernels.at(dispatch.getKernel().getLeafReference())), native.spill(bindings),
             word(std::ssize(bindings) / 2), native.spill(scalars), word(std::ssize(scalars)),
             toWord(dispatch.getOperations())});
  }

  void lowerExpect(sw::ExpectOp expect) {
    auto type = cast<ShapedType>(expect.getActual().getType());
    auto tolerance = [&](FloatAttr value) {
      return LLVM::ConstantOp::create(b, value ? value : b.getF64FloatAttr(0));
    };
    auto refer = [&](Value array) {
      Values fields = bind(array);
      fields.push_back(spillSizes(buffers[array].sizes));
      return native.spill(fields);
    };
    Value expectation =
        native.spill({native.string(describeLocation(expect.getLoc()), symbols),
                      word(getRuntimeType(type.getElementType())), word(type.getRank()),
                      word(!expect.getAbsolute()), tolerance(expect.getAbsoluteAttr()),
                      tolerance(expect.getRelativeAttr())});
    command(offsetof(HostTable, expect),
            {expectation, refer(expect.getActual()), refer(expect.getExpected())});
  }

  void lowerExpectTrue(sw::ExpectTrueOp expect) {
    emitIf(b, ~Condition(b, expect.getCondition()), [&] {
      std::string message = describeLocation(expect.getLoc()) + ": " + expect.getMessage().str();
      call(offsetof(HostTable, mismatch), nullptr, native.string(message, symbols));
    });
  }

  void lowerReturn(Operation *op) {
    for (auto [index, result] : llvm::enumerate(op->getOperands()))
      if (!isa<MemRefType>(result.getType()))
        call(offsetof(HostTable, scalarResult), nullptr, {word(Index(index)), toWord(result)});
    LLVM::ReturnOp::create(b, native.integer(0, 32));
  }

  Value call(size_t entry, Type result, ValueRange arguments) {
    Values all = {function.getArgument(1)};
    llvm::append_range(all, arguments);
    return native.call(function.getArgument(0), entry, result, all);
  }

  void command(size_t entry, ValueRange arguments) {
    sw::PropagateOp::create(b, call(entry, b.getI32Type(), arguments));
  }

  Value acquire(size_t entry, ValueRange arguments) {
    Value handle = call(entry, pointer, arguments);
    native.propagateIfNull(handle);
    return handle;
  }

  Value word(Index value) { return native.bridge(value.get(b), i64); }

  Value toWord(Value scalar) {
    return native.toWord(native.bridge(scalar, converter.convertType(scalar.getType())));
  }

  /// The fields of an `abi::Binding`.
  Values bind(Value array, Index byteOffset = 0) {
    const HostBuffer &buffer = buffers[array];
    return {buffer.handle, word(buffer.offset + byteOffset)};
  }

  Value spillSizes(ArrayRef<Index> sizes) {
    return native.spill(llvm::map_to_vector(sizes, [&](Index size) { return word(size); }));
  }

  SmallVector<Index> getSizes(MemRefType type, ValueRange dynamicSizes) {
    return llvm::map_to_vector(getMixedValues(type.getShape(), dynamicSizes, b),
                               [&](OpFoldResult size) { return Index(b, size); });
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
  DenseMap<Value, HostBuffer> buffers;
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
      HostLowering(function, converter, kernels, symbols).run("host." + std::to_string(number));
    if (failed(convertToLLVM(variant, converter, RewritePatternSet(&getContext()))))
      signalPassFailure();
  }
};

} // namespace
} // namespace stepwell
