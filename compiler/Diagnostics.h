// Turns MLIR's diagnostics into the one error that a user should read.

#ifndef STEPWELL_COMPILER_DIAGNOSTICS_H
#define STEPWELL_COMPILER_DIAGNOSTICS_H

#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/SourceMgr.h"

#include <string>

namespace stepwell {

/// Appends to `text` while it lives. Errors after the first usually follow from it, and are
/// dropped.
class DiagnosticCollector {
public:
  DiagnosticCollector(mlir::MLIRContext *context, const llvm::SourceMgr &sources,
                      std::string &text);

private:
  void collect(mlir::Diagnostic &diagnostic);
  void print(const mlir::Diagnostic &diagnostic, llvm::StringRef severity);

  const llvm::SourceMgr &sources;
  std::string &text;
  bool hasError = false;
  mlir::ScopedDiagnosticHandler handler;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_DIAGNOSTICS_H
