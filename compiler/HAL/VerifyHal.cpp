// The gate at the end of hal. It also stands before IR that a user has edited and resumes from.

#include "compiler/Codegen/GPU/Shader.h"
#include "compiler/HAL/Passes.h"
#include "compiler/Target/Target.h"
#include "runtime/Abi.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace stepwell {
#define GEN_PASS_DEF_VERIFYHALPASS
#include "compiler/HAL/Passes.h.inc"

static LogicalResult verifyVariant(ModuleOp variant) {
  if (failed(verifyTarget(variant)))
    return failure();
  for (StringRef table : {StringRef(abi::kFunctionsSymbol), StringRef(abi::kKernelsSymbol)})
    if (!variant.lookupSymbol<LLVM::GlobalOp>(table))
      return variant.emitError() << "this variant has no table @" << table;
  WalkResult walk = variant.walk<WalkOrder::PreOrder>([&](Operation *op) -> WalkResult {
    if (getShaderInfo(op))
      return WalkResult::skip();
    if (op == variant || isa<sw::DataOp>(op) || isa<LLVM::LLVMDialect>(op->getDialect()))
      return success();
    return op->emitOpError("is left after hal");
  });
  return failure(walk.wasInterrupted());
}

namespace {
struct VerifyHal : impl::VerifyHalPassBase<VerifyHal> {
  void runOnOperation() override {
    if (failed(verifyVariant(getOperation())))
      signalPassFailure();
  }
};
} // namespace
} // namespace stepwell
