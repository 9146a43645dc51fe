// Turns a kernel into the functions of runtime/Abi.h:
//   sw.kernel @k(%a: memref<?xf32>) { scf.forall (%i) in (%n) { BODY } }
//   ->  @k(env, bindings, scalars)   { env->parallel(env, @k.grid, captures, n, scratch bytes) }
//       @k.grid(env, captures, i, worker, scratch)   { BODY }

#include "compiler/Codegen/Common/NativeCalls.h"
#include "compiler/Codegen/Common/Vectors.h"
#include "compiler/Codegen/Passes.h"
#include "compiler/Dialect/ElementTypes.h"
#include "compiler/Dialect/Npu.h"
#include "compiler/Target/Target.h"
#include "runtime/Abi.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

namespace stepwell {
#define GEN_PASS_DEF_LOWERCPUKERNELABIPASS
#include "compiler/Codegen/Passes.h.inc"

using abi::KernelEnv;

namespace {

class KernelLowering {
public:
  KernelLowering(sw::KernelOp kernel, SymbolTableCollection &symbols)
      : kernel(kernel), symbols(symbols), converter(kernel.getContext()),
        b(kernel.getLoc(), kernel), native(b, kernel.getLoc()), pointer(native.pointerType()),
        i64(b.getI64Type()) {}

  void run() {
    SmallVector<LLVM::LLVMFuncOp> functions = {lowerEntry()};
    SmallVector<scf::ForallOp> grids;
    functions.front().walk([&](scf::ForallOp grid) { grids.push_back(grid); });
    for (auto [number, grid] : llvm::enumerate(grids))
      functions.push_back(outlineGrid(grid, (kernel.getName() + ".grid" + Twine(number)).str()));
    for (LLVM::LLVMFuncOp function : functions)
      lowerUsesOfEnvironment(function);
    kernel.erase();
  }

private:
  LLVM::LLVMFuncOp createFunction(StringRef name, ArrayRef<Type> arguments) {
    b.setInsertionPoint(kernel);
    LLVM::LLVMFuncOp function = native.createFunction(name, arguments);
    sw::TargetAttr target = getTarget(kernel);
    SmallVector<std::string> features = llvm::map_to_vector(
        getFeatures(target), [](StringRef feature) { return ("+" + feature).str(); });
    if (!features.empty())
      function.setTargetFeaturesAttr(
          LLVM::TargetFeaturesAttr::get(b.getContext(), llvm::join(features, ",")));
    function.setTuneCpu(target.getChip());
    if (Attribute tuned = kernel->getAttr(sw::SwDialect::kTunedAttr))
      function->setAttr(sw::SwDialect::kTunedAttr, tuned);
    b.setInsertionPointToStart(&function.front());
    return function;
  }

  void finishFunction(Block &body) {
    moveBody(b, body);
    LLVM::ReturnOp::create(b, native.integer(0, 32));
  }

  /// A dense buffer at `data`.
  Value describe(Value data, MemRefType type, ValueRange dynamicSizes) {
    Location location = b.getLoc();
    auto descriptor = MemRefDescriptor::poison(b, location, converter.convertType(type));
    descriptor.setAllocatedPtr(b, location, data);
    descriptor.setAlignedPtr(b, location, data);
    descriptor.setConstantOffset(b, location, 0);
    Index stride = 1;
    for (int64_t i : llvm::reverse(llvm::seq(type.getRank()))) {
      Index size = type.isDynamicDim(i) ? Index(b, dynamicSizes[type.getDynamicDimIndex(i)])
                                        : type.getDimSize(i);
      descriptor.setSize(b, location, i, native.bridge(size.get(b), i64));
      descriptor.setStride(b, location, i, native.bridge(stride.get(b), i64));
      stride = stride * size;
    }
    return native.bridge(descriptor, type);
  }

  LLVM::LLVMFuncOp lowerEntry() {
    LLVM::LLVMFuncOp function = createFunction(kernel.getName(), {pointer, pointer, pointer});
    unpackArguments(b, kernel, function, [&](Value argument, Value data, ValueRange sizes) {
      // A packed buffer has no descriptor; it is only ever read through a view.
      lowerViews(argument, data);
      if (!argument.use_empty())
        argument.replaceAllUsesWith(describe(data, cast<MemRefType>(argument.getType()), sizes));
    });
    finishFunction(kernel.front());
    return function;
  }

  /// A design takes the kernel's own bindings.
  void lowerDesign(sw::RunDesignOp design, LLVM::LLVMFuncOp function) {
    b.setInsertionPoint(design);
    Value environment = function.getArgument(0);
    Values arguments = {environment, native.string(design.getText(), symbols),
                        function.getArgument(1), native.integer(design.getNumOperands())};
    sw::PropagateOp::create(
        b, native.call(environment, offsetof(KernelEnv, runDesign), b.getI32Type(), arguments));
    design.erase();
  }

  void lowerViews(Value source, Value data) {
    OpBuilder::InsertionGuard guard(b);
    for (Operation *user : llvm::to_vector(source.getUsers())) {
      if (auto view = dyn_cast<sw::ViewOp>(user)) {
        b.setInsertionPoint(view);
        view.replaceAllUsesWith(
            describe(native.offset(data, view.getOffset()), view.getType(), view.getSizes()));
        view.erase();
      }
    }
  }

  /// The sizes must be constants, or values from outside the grid.
  Index getBytes(memref::AllocOp allocation) {
    Index bytes = getElementBytes(allocation.getType().getElementType());
    for (OpFoldResult size : allocation.getMixedSizes())
      bytes = bytes * Index(b, size);
    return roundUp(bytes, kCacheLineBytes);
  }

  void replaceAllocation(memref::AllocOp allocation, Value data) {
    allocation.replaceAllUsesWith(
        describe(data, allocation.getType(), allocation.getDynamicSizes()));
    allocation.erase();
  }

  LLVM::LLVMFuncOp outlineGrid(scf::ForallOp grid, StringRef name) {
    Value environment = grid->getParentOfType<LLVM::LLVMFuncOp>().getArgument(0);
    LLVM::LLVMFuncOp function = createFunction(name, {pointer, pointer, i64, i64, pointer});
    function.setPrivate();

    Index scratchBytes = 0;
    for (auto allocation : llvm::to_vector(grid.getOps<memref::AllocOp>())) {
      b.setInsertionPoint(grid);
      Index offset = scratchBytes;
      scratchBytes = scratchBytes + getBytes(allocation);
      b.setInsertionPoint(allocation);
      replaceAllocation(allocation,
                        LLVM::GEPOp::create(b, pointer, b.getI8Type(), function.getArgument(4),
                                            native.bridge(offset.get(b), i64)));
    }

    SetVector<Value> outside;
    getUsedValuesDefinedAbove(grid.getRegion(), outside);
    outside.remove(function.getArgument(4));
    b.setInsertionPointToStart(&function.front());
    Values captured;
    for (Value value : outside) {
      if (matchPattern(value, m_Constant()))
        replaceAllUsesInRegionWith(value, b.clone(*value.getDefiningOp())->getResult(0),
                                   grid.getRegion());
      else
        captured.push_back(value);
    }
    auto types = llvm::map_to_vector(
        captured, [&](Value value) -> Type { return converter.convertType(value.getType()); });
    auto record = LLVM::LLVMStructType::getLiteral(b.getContext(), types);
    for (auto [i, value] : llvm::enumerate(captured)) {
      Value field = LLVM::GEPOp::create(b, pointer, record, function.getArgument(1),
                                        ArrayRef<LLVM::GEPArg>{0, static_cast<int32_t>(i)});
      replaceAllUsesInRegionWith(
          value, native.bridge(native.load(types[i], field, 0), value.getType()), grid.getRegion());
    }
    grid.getInductionVar(0).replaceAllUsesWith(
        native.bridge(function.getArgument(2), b.getIndexType()));
    // Such stores are not ordered before the signal that the workgroup has ended.
    WalkResult streams = grid.walk(
        [](vector::StoreOp store) { return WalkResult(failure(store.getNontemporal())); });
    if (streams.wasInterrupted()) {
      OpBuilder atEnd(grid.getTerminator());
      LLVM::FenceOp::create(atEnd, grid.getLoc(), LLVM::AtomicOrdering::seq_cst);
    }
    finishFunction(*grid.getBody());

    b.setInsertionPoint(grid);
    for (auto [value, type] : llvm::zip_equal(captured, types))
      value = native.bridge(value, type);
    Index count(b, grid.getMixedUpperBound().front());
    Values arguments = {environment, LLVM::AddressOfOp::create(b, function), native.spill(captured),
                        native.bridge(count.get(b), i64), native.bridge(scratchBytes.get(b), i64)};
    sw::PropagateOp::create(
        b, native.call(environment, offsetof(KernelEnv, parallel), b.getI32Type(), arguments));
    grid.erase();
    return function;
  }

  void lowerUsesOfEnvironment(LLVM::LLVMFuncOp function) {
    Value environment = function.getArgument(0);
    function.walk([&](sw::MachineOp facts) {
      b.setInsertionPoint(facts);
      constexpr std::array kFields = {offsetof(KernelEnv, workers), offsetof(KernelEnv, l1Bytes),
                                      offsetof(KernelEnv, l2Bytes), offsetof(KernelEnv, l3Bytes)};
      for (auto [fact, field] : llvm::zip_equal(facts.getResults(), kFields))
        fact.replaceAllUsesWith(
            native.bridge(native.load(i64, environment, field), b.getIndexType()));
      facts.erase();
    });
    function.walk([&](memref::AllocOp allocation) {
      b.setInsertionPoint(allocation);
      Value data = native.call(environment, offsetof(KernelEnv, sharedScratch), pointer,
                               {environment, native.bridge(getBytes(allocation).get(b), i64)});
      native.propagateIfNull(data);
      replaceAllocation(allocation, data);
    });
    function.walk([&](sw::RunDesignOp design) { lowerDesign(design, function); });
    lowerAsserts(function, offsetof(KernelEnv, fail), symbols);
  }

  sw::KernelOp kernel;
  SymbolTableCollection &symbols;
  LLVMTypeConverter converter;
  Emitter b;
  NativeBuilder native;
  Type pointer;
  Type i64;
};

struct LowerCpuKernelAbi : impl::LowerCpuKernelAbiPassBase<LowerCpuKernelAbi> {
  void runOnOperation() override {
    // For strings only. It is filled now, while no kernel shares its name with a function.
    SymbolTableCollection symbols;
    symbols.getSymbolTable(getOperation());
    for (sw::KernelOp kernel : llvm::to_vector(getOperation().getOps<sw::KernelOp>()))
      KernelLowering(kernel, symbols).run();
  }
};

} // namespace
} // namespace stepwell
