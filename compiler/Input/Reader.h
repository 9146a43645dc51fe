// From a file's bytes to verified IR.

#ifndef STEPWELL_COMPILER_INPUT_READER_H
#define STEPWELL_COMPILER_INPUT_READER_H

#include "compiler/Dialect/Sw.h"

#include "llvm/Support/SourceMgr.h"

#include <map>

namespace stepwell {

/// On an argument or a result of a function: the name that callers know it by.
inline constexpr llvm::StringLiteral kNameAttr = "ml_program.identifier";
/// On an argument: a string for each dynamic size, which is empty if that has no name.
inline constexpr llvm::StringLiteral kSizeNamesAttr = "sw.size_names";

/// The values of `--dim`, for a model's named sizes.
using PinnedSizes = std::map<std::string, int64_t>;

/// If a file is only Git LFS's pointer to the real one: what to say after its name.
std::optional<std::string> explainLfsPointer(StringRef bytes);

/// What to tell a user whose program is in a dialect that we do not read.
StringRef getExportAdvice(StringRef dialect);

/// Reads MLIR text or bytecode, or an ONNX model. Text is added to `sources`, so that diagnostics
/// can quote it. `bytes` is not copied: it must outlive `context`, and be followed by a NUL. On
/// failure it has emitted an error, and returns null.
OwningOpRef<ModuleOp> readProgram(StringRef bytes, StringRef name, llvm::SourceMgr &sources,
                                  MLIRContext *context, const PinnedSizes &pinned = {});

/// The two halves of `readProgram`, for pieces that are valid only once they are put together.
OwningOpRef<ModuleOp> parseProgram(StringRef bytes, StringRef name, llvm::SourceMgr &sources,
                                   MLIRContext *context);
LogicalResult verifyProgram(ModuleOp program);

} // namespace stepwell

#endif // STEPWELL_COMPILER_INPUT_READER_H
