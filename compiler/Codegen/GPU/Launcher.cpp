// Turns a kernel into an `abi::GpuKernel` and its shaders:
//   sw.kernel @k(%a: memref<?xf32>) { gpu.launch blocks(%n) { BODY } }
//   ->  @k(env, bindings, scalars) { env->launch(env, 0, n, buffers, words) }
//       module { BODY }
// Arguments are passed as for a CPU. Shaders are numbered in their order in the module.

#include "compiler/Codegen/Common/NativeCalls.h"
#include "compiler/Codegen/GPU/Launches.h"
#include "compiler/Codegen/GPU/Shader.h"
#include "runtime/Abi.h"

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace stepwell {

using abi::LaunchEnv;

namespace {

class LauncherLowering {
public:
  LauncherLowering(sw::KernelOp kernel, CreateShader createShader, SymbolTableCollection &symbols,
                   int64_t &shaderCount)
      : kernel(kernel), createShader(createShader), symbols(symbols), shaderCount(shaderCount),
        converter(kernel.getContext()), b(kernel.getLoc(), kernel), native(b, kernel.getLoc()),
        pointer(native.pointerType()),
        function(native.createFunction(kernel.getName(), {pointer, pointer, pointer})),
        environment(function.getArgument(0)) {}

  LogicalResult run() {
    SmallVector<gpu::LaunchOp> launches = getLaunches(kernel);
    Block &entry = function.front();
    Block &body = kernel.front();
    entry.getOperations().splice(entry.end(), body.getOperations(), body.begin(),
                                 std::prev(body.end()));
    b.setInsertionPointToEnd(&entry);
    LLVM::ReturnOp::create(b, native.integer(0, 32));
    b.setInsertionPointToStart(&entry);
    unpackArguments();

    for (auto allocation : llvm::to_vector(entry.getOps<memref::AllocOp>())) {
      b.setInsertionPoint(allocation);
      Value memory = native.call(environment, offsetof(LaunchEnv, scratch), pointer,
                                 {environment, toWord(countBufferBytes(b, allocation))});
      native.propagateIfNull(memory);
      buffers[allocation] = {memory, allocation.getDynamicSizes()};
    }
    for (auto [number, launch] : llvm::enumerate(launches))
      if (failed(lower(launch, (kernel.getName() + (number ? "_" + Twine(number) : "")).str())))
        return failure();

    function.walk([&](memref::DimOp dim) {
      unsigned number =
          cast<MemRefType>(dim.getSource().getType()).getDynamicDimIndex(*dim.getConstantIndex());
      dim.replaceAllUsesWith(buffers.at(dim.getSource()).dynamicSizes[number]);
    });
    function.walk([](sw::BarrierOp barrier) {
      barrier->replaceAllUsesWith(barrier->getOperands());
      barrier.erase();
    });
    eraseDeadOps(function);
    function.walk([&](sw::AssertOp check) {
      lowerAssert(check, symbols, [&](NativeBuilder &at, ValueRange report) {
        return at.call(environment, offsetof(LaunchEnv, fail), b.getI32Type(),
                       {environment, report[0], report[1], report[2]});
      });
    });
    kernel.erase();
    return success();
  }

private:
  struct Buffer {
    Value memory;
    Values dynamicSizes;
  };

  Value toWord(Index number) { return native.bridge(number.get(b), b.getI64Type()); }

  void unpackArguments() {
    int64_t scalars = 0;
    auto nextScalar = [&](Type type) {
      Value word = native.load(b.getI64Type(), function.getArgument(2), 8 * scalars++);
      return native.bridge(native.fromWord(word, converter.convertType(type)), type);
    };
    for (BlockArgument argument : kernel.getArguments()) {
      auto type = dyn_cast<MemRefType>(argument.getType());
      if (!type) {
        argument.replaceAllUsesWith(nextScalar(argument.getType()));
        continue;
      }
      Buffer buffer = {native.load(pointer, function.getArgument(1), 8 * buffers.size()),
                       Values(type.getNumDynamicDims())};
      for (Value &size : buffer.dynamicSizes)
        size = nextScalar(b.getIndexType());
      buffers[argument] = buffer;
    }
  }

  LogicalResult lower(gpu::LaunchOp launch, StringRef name) {
    b.setInsertionPoint(kernel);
    FailureOr<ShaderArguments> arguments = createShader(b, launch, name, shaderCount);
    if (failed(arguments))
      return failure();
    b.setInsertionPoint(launch);
    Values fields;
    for (auto [whole, isWritten] : arguments->buffers)
      fields.append({buffers.at(whole).memory, toWord(countBufferBytes(b, whole)),
                     native.integer(isWritten)});
    for (Value &word : arguments->words)
      if (word.getType().isIndex())
        word = arith::IndexCastOp::create(b, b.getI32Type(), word);
    sw::PropagateOp::create(b, native.call(environment, offsetof(LaunchEnv, launch), b.getI32Type(),
                                           {environment, native.integer(shaderCount++),
                                            toWord({b, launch.getGridSizeX()}),
                                            native.spill(fields), native.spill(arguments->words)}));
    launch.erase();
    return success();
  }

  sw::KernelOp kernel;
  CreateShader createShader;
  SymbolTableCollection &symbols;
  int64_t &shaderCount;
  LLVMTypeConverter converter;
  Emitter b;
  NativeBuilder native;
  Type pointer;
  LLVM::LLVMFuncOp function;
  Value environment;
  DenseMap<Value, Buffer> buffers;
};

} // namespace

LogicalResult lowerToLaunchers(ModuleOp kernels, CreateShader createShader) {
  // For strings only. It is filled now, while no kernel shares its name with a function.
  SymbolTableCollection symbols;
  symbols.getSymbolTable(kernels);
  int64_t shaderCount = 0;
  for (sw::KernelOp kernel : llvm::to_vector(kernels.getOps<sw::KernelOp>()))
    if (failed(LauncherLowering(kernel, createShader, symbols, shaderCount).run()))
      return failure();
  return success();
}

} // namespace stepwell
