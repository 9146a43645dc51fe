// From a file's bytes to verified IR.

#ifndef STEPWELL_COMPILER_INPUT_READER_H
#define STEPWELL_COMPILER_INPUT_READER_H

#include "compiler/Dialect/Sw.h"

#include "llvm/Support/SourceMgr.h"

namespace stepwell {

/// What to tell a user whose program is in a dialect that we do not read.
StringRef getExportAdvice(StringRef dialect);

/// Reads MLIR text or bytecode. Text is added to `sources`, so that diagnostics can quote it.
/// `bytes` is not copied: it must outlive `context`, and be followed by a NUL.
/// On failure it has emitted an error, and returns null.
OwningOpRef<ModuleOp> readProgram(StringRef bytes, StringRef name, llvm::SourceMgr &sources,
                                  MLIRContext *context);

/// The two halves of `readProgram`, for pieces that are valid only once they are put together.
OwningOpRef<ModuleOp> parseProgram(StringRef bytes, StringRef name, llvm::SourceMgr &sources,
                                   MLIRContext *context);
LogicalResult verifyProgram(ModuleOp program);

} // namespace stepwell

#endif // STEPWELL_COMPILER_INPUT_READER_H
