// Programs often arrive inside other text: a message, a Markdown fence, a compiler's log.

#ifndef STEPWELL_COMPILER_INPUT_PASTEDTEXT_H
#define STEPWELL_COMPILER_INPUT_PASTEDTEXT_H

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace stepwell {

/// A better message than the parser's for its error on `line` of `text`, if such text caused it.
/// Lines count from 1.
std::optional<std::string> explainPastedText(llvm::StringRef text, size_t line);

} // namespace stepwell

#endif // STEPWELL_COMPILER_INPUT_PASTEDTEXT_H
