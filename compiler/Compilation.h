// A compile as other users of MLIR see it: in their context, and with their way to run its passes.

#ifndef STEPWELL_COMPILER_COMPILATION_H
#define STEPWELL_COMPILER_COMPILATION_H

#include "compiler/Compiler.h"
#include "compiler/Pipeline.h"

namespace stepwell {

/// Makes a new context fit to read and compile programs.
void prepareContext(MLIRContext &context);

/// Takes a program through the phases that it has yet to go through.
using PhaseRunner = function_ref<LogicalResult(ModuleOp program, ArrayRef<Phase> phases)>;

/// As `compile`. `source` must outlive the context, and `runner` may be null.
CompileResult compileIn(MLIRContext &context, StringRef source, StringRef sourceName,
                        const CompileOptions &options, PhaseRunner runner);

} // namespace stepwell

#endif // STEPWELL_COMPILER_COMPILATION_H
