// `--emit=aie`.

#ifndef STEPWELL_COMPILER_CODEGEN_NPU_EMIT_H
#define STEPWELL_COMPILER_CODEGEN_NPU_EMIT_H

#include "compiler/Dialect/Sw.h"

namespace stepwell::npu {

/// The designs of a variant's kernels, in one module. Notes what they need that differs from the
/// program's own inputs and results.
FailureOr<std::string> emitDesigns(ModuleOp variant);

} // namespace stepwell::npu

#endif // STEPWELL_COMPILER_CODEGEN_NPU_EMIT_H
