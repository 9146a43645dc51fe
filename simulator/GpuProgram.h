// What `--device=sim` runs: a program compiled as far as the code of a GPU's threads. Only the
// respelling of that code in the GPU's own language is left out.

#ifndef STEPWELL_SIMULATOR_GPUPROGRAM_H
#define STEPWELL_SIMULATOR_GPUPROGRAM_H

#include "compiler/Compiler.h"
#include "compiler/Dialect/Sw.h"

namespace stepwell::sim {

/// A program that already has per-thread code is given back as it is. On failure it gives null, and
/// `diagnostics` has the error.
OwningOpRef<ModuleOp> compileToThreads(MLIRContext &context, StringRef source, StringRef name,
                                       const CompileOptions &options, std::string &diagnostics);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_GPUPROGRAM_H
