// Puts a kernel on the buffers that stream gave its dispatches:
//   sw.kernel @k(%a: tensor, %out: tensor) -> tensor  ->  sw.kernel @k(%a: memref, %out: memref)
// Its ops stay on tensors. Those in between get no buffers: they are computed where they are read.

#include "compiler/Codegen/Passes.h"
#include "compiler/Dialect/Index.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace stepwell {
#define GEN_PASS_DEF_BUFFERIZEKERNELPASS
#include "compiler/Codegen/Passes.h.inc"

static void bufferizeBoundary(sw::KernelOp kernel) {
  Emitter b = Emitter::atBlockBegin(kernel.getLoc(), &kernel.front());
  auto destinations = kernel.getArguments().take_back(kernel.getNumResults());
  for (BlockArgument argument : kernel.getArguments()) {
    Type tensorType = argument.getType();
    if (!isa<TensorType>(tensorType))
      continue;
    argument.setType(getBufferType(tensorType));
    auto tensor = bufferization::ToTensorOp::create(b, tensorType, argument, /*restrict=*/true,
                                                    llvm::is_contained(destinations, argument));
    argument.replaceAllUsesExcept(tensor, tensor);
  }

  Operation *terminator = kernel.front().getTerminator();
  b.setInsertionPoint(terminator);
  for (auto [result, destination] : llvm::zip_equal(terminator->getOperands(), destinations))
    bufferization::MaterializeInDestinationOp::create(b, result, destination).setWritable(true);
  terminator->setOperands({});
  kernel.setType(b.getFunctionType(kernel.front().getArgumentTypes(), {}));
}

namespace {
struct BufferizeKernel : impl::BufferizeKernelPassBase<BufferizeKernel> {
  void runOnOperation() override { bufferizeBoundary(getOperation()); }
};
} // namespace
} // namespace stepwell
