#include "compiler/Dialect/Encodings.h"
#include "compiler/Dialect/Sw.h"

using namespace stepwell;
using namespace stepwell::sw;

LogicalResult stepwell::verifyDispatches(ModuleOp variant) {
  if (!getKernelsModule(variant))
    return variant.emitError() << "this variant has no module @" << SwDialect::kKernelsModule;
  SymbolTableCollection symbols;
  WalkResult walk = variant.walk([&](DispatchOp dispatch) -> WalkResult {
    auto kernel = symbols.lookupSymbolIn<KernelOp>(variant, dispatch.getKernel());
    if (!kernel || kernel.isExternal())
      return dispatch.emitOpError() << "names " << dispatch.getKernel() << ", which is no kernel";
    if (!llvm::equal(llvm::map_range(kernel.getArgumentTypes(), getBufferType),
                     llvm::map_range(dispatch.getArguments().getTypes(), getBufferType)))
      return dispatch.emitOpError() << "does not fit its kernel, " << kernel.getFunctionType();
    return success();
  });
  return failure(walk.wasInterrupted());
}

LogicalResult DispatchOp::verify() {
  if (failed(verifyEncodings(*this)))
    return failure();
  if (getNumResults() != 0 && getResultTypes() != getDestinations().getTypes())
    return emitOpError("must have the types of its destinations");
  return success();
}

template <typename Op>
static LogicalResult verifyDynamicSizes(Op op) {
  if (op.getSizes().size() != op.getType().getNumDynamicDims())
    return op.emitOpError("needs an operand for each dynamic size");
  return success();
}

LogicalResult ViewOp::verify() { return verifyDynamicSizes(*this); }
LogicalResult ResultOp::verify() { return verifyDynamicSizes(*this); }

LogicalResult ArenaOp::verify() {
  size_t dynamicSizes = 0;
  for (Type type : getBuffers().getTypes())
    dynamicSizes += cast<MemRefType>(type).getNumDynamicDims();
  if (getSizes().size() != dynamicSizes)
    return emitOpError("needs an operand for each dynamic size");
  if (!std::ranges::equal(getBirths(), getDeaths(), std::less<>()) ||
      getBirths().size() != getBuffers().size())
    return emitOpError("needs a birth and a later death for each buffer");
  return success();
}
