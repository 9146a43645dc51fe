// Turns a kernel into an `abi::GpuKernel` and its shaders:
//   sw.kernel @k(%a: memref<?xf32>) { gpu.launch blocks(%n) { BODY } }
//   ->  @k(env, bindings, scalars) { env->launch(env, 0, n, buffers, words) }
//       module { BODY }
// Shaders are numbered in their order in the module.

#include "compiler/Codegen/Common/NativeCalls.h"
#include "compiler/Codegen/GPU/Launches.h"
#include "compiler/Codegen/GPU/Shader.h"
#include "runtime/Abi.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace stepwell {

using abi::LaunchEnv;

namespace {

class LauncherLowering {
public:
  LauncherLowering(sw::KernelOp kernel, CreateShader createShader, SymbolTableCollection &symbols,
                   int64_t &shaderCount)
      : kernel(kernel), createShader(createShader), symbols(symbols), shaderCount(shaderCount),
        b(kernel.getLoc(), kernel), native(b, kernel.getLoc()), pointer(native.pointerType()),
        function(native.createFunction(kernel.getName(), {pointer, pointer, pointer})),
        environment(function.getArgument(0)) {}

  LogicalResult run() {
    SmallVector<gpu::LaunchOp> launches = getLaunches(kernel);
    Block &entry = function.front();
    b.setInsertionPointToStart(&entry);
    unpackArguments(b, kernel, function, [&](Value argument, Value memory, ValueRange sizes) {
      buffers[argument] = {memory, sizes};
    });
    moveBody(b, kernel.front());
    LLVM::ReturnOp::create(b, native.integer(0, 32));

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
    lowerAsserts(function, offsetof(LaunchEnv, fail), symbols);
    kernel.erase();
    return success();
  }

private:
  struct Buffer {
    Value memory;
    Values dynamicSizes;
  };

  Value toWord(Index number) { return native.bridge(number.get(b), b.getI64Type()); }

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
