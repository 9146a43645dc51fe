// The last conversion, which kernels and host code share.

#ifndef STEPWELL_COMPILER_CODEGEN_COMMON_LOWERTOLLVM_H
#define STEPWELL_COMPILER_CODEGEN_COMMON_LOWERTOLLVM_H

#include "compiler/Dialect/Sw.h"

#include "mlir/Conversion/LLVMCommon/TypeConverter.h"

namespace stepwell {

/// Converts the bodies of `module`'s LLVM functions. Scalar arithmetic and control flow are handled
/// here; `patterns` must handle the rest.
LogicalResult convertToLLVM(ModuleOp module, const LLVMTypeConverter &converter,
                            RewritePatternSet patterns);

} // namespace stepwell

#endif // STEPWELL_COMPILER_CODEGEN_COMMON_LOWERTOLLVM_H
