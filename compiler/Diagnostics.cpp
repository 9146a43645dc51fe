#include "compiler/Diagnostics.h"

#include "compiler/Dialect/Sw.h"

namespace stepwell {

/// A line, or a message that quotes one, may hold megabytes of weights.
constexpr size_t kLongestExcerpt = 160;
constexpr size_t kLongestMessage = 1000;

DiagnosticCollector::DiagnosticCollector(MLIRContext *context, const llvm::SourceMgr &sources,
                                         std::string &text)
    : sources(sources), text(text),
      handler(context, [this](Diagnostic &diagnostic) { collect(diagnostic); }) {}

void DiagnosticCollector::collect(Diagnostic &diagnostic) {
  if (hasError)
    return;
  hasError = diagnostic.getSeverity() == DiagnosticSeverity::Error;
  print(diagnostic, diagnostic.getSeverity() == DiagnosticSeverity::Remark ? "note"
                    : hasError                                             ? "error"
                                                                           : "warning");
  for (const Diagnostic &note : diagnostic.getNotes())
    print(note, "note");
}

/// The line at `position` with a caret under it, if that is in the program's own text. Other files
/// that locations name are never opened.
static std::string quote(const llvm::SourceMgr &sources, FileLineColLoc position) {
  if (sources.getNumBuffers() == 0 || position.getLine() == 0 || position.getColumn() == 0)
    return "";
  const llvm::MemoryBuffer &buffer = *sources.getMemoryBuffer(sources.getMainFileID());
  if (buffer.getBufferIdentifier() != position.getFilename())
    return "";
  StringRef rest = buffer.getBuffer();
  for (unsigned line = 1; line < position.getLine() && !rest.empty(); ++line)
    rest = rest.split('\n').second;
  StringRef line = rest.split('\n').first.rtrim('\r');
  size_t column = position.getColumn() - 1;
  if (line.empty() || column > line.size())
    return "";

  size_t start = column < kLongestExcerpt ? 0 : column - kLongestExcerpt / 2;
  std::string excerpt = line.substr(start, kLongestExcerpt).str();
  std::ranges::replace_if(excerpt, [](unsigned char c) { return c < ' '; }, ' ');
  return excerpt + "\n" + std::string(column - start, ' ') + "^\n";
}

void DiagnosticCollector::print(const Diagnostic &diagnostic, StringRef severity) {
  std::string message = diagnostic.str();
  if (message.size() > kLongestMessage)
    message = message.substr(0, kLongestMessage) + "...";
  auto position = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>();
  if (position)
    text += describeLocation(position) + ": ";
  text += severity.str() + ": " + message + "\n";
  if (position)
    text += quote(sources, position);
}

} // namespace stepwell
