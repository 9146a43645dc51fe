// The gate at the end of codegen. It also stands before IR that a user has edited and resumes from.

#include "compiler/Codegen/GPU/Shader.h"
#include "compiler/Codegen/Passes.h"
#include "compiler/Target/Target.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace stepwell {
#define GEN_PASS_DEF_VERIFYCODEGENPASS
#include "compiler/Codegen/Passes.h.inc"

static LogicalResult verifyVariant(ModuleOp variant) {
  if (failed(verifyTarget(variant)))
    return failure();
  ModuleOp kernels = getKernelsModule(variant);
  if (!kernels)
    return variant.emitError("this variant has no kernels");
  SymbolTableCollection symbols;
  WalkResult walk = variant.walk<WalkOrder::PreOrder>([&](Operation *op) -> WalkResult {
    if (getShaderInfo(op))
      return WalkResult::skip();
    if (kernels->isProperAncestor(op) && !isa<LLVM::LLVMDialect>(op->getDialect()))
      return op->emitOpError("is left in a kernel after codegen");
    auto dispatch = dyn_cast<sw::DispatchOp>(op);
    if (dispatch && !symbols.lookupSymbolIn<LLVM::LLVMFuncOp>(variant, dispatch.getKernel()))
      return op->emitOpError() << "names " << dispatch.getKernel() << ", which is no kernel";
    return success();
  });
  return failure(walk.wasInterrupted());
}

namespace {
struct VerifyCodegen : impl::VerifyCodegenPassBase<VerifyCodegen> {
  void runOnOperation() override {
    if (failed(verifyVariant(getOperation())))
      signalPassFailure();
  }
};
} // namespace
} // namespace stepwell
