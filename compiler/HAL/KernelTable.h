// The order in which host code numbers kernels, and the runtime finds them.

#ifndef STEPWELL_COMPILER_HAL_KERNELTABLE_H
#define STEPWELL_COMPILER_HAL_KERNELTABLE_H

#include "compiler/Dialect/Sw.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace stepwell {

/// The entry points: their workgroups and helpers are private.
inline SmallVector<LLVM::LLVMFuncOp> getKernelTable(ModuleOp variant) {
  return llvm::filter_to_vector(
      getKernelsModule(variant).getOps<LLVM::LLVMFuncOp>(),
      [](LLVM::LLVMFuncOp function) { return function.isPublic() && !function.isExternal(); });
}

} // namespace stepwell

#endif // STEPWELL_COMPILER_HAL_KERNELTABLE_H
