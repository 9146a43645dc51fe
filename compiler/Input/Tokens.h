// MLIR's text as tokens, for what looks at a program before the parser does.

#ifndef STEPWELL_COMPILER_INPUT_TOKENS_H
#define STEPWELL_COMPILER_INPUT_TOKENS_H

#include "llvm/ADT/StringRef.h"

namespace stepwell {

/// A token is a word with its sigil, a string, `->`, or any other one character. Comments and
/// white space are skipped. Any text at all can be read.
class Tokens {
public:
  explicit Tokens(llvm::StringRef text) : rest(text) {}

  /// Empty at the end.
  llvm::StringRef next();
  llvm::StringRef peek() const { return Tokens(*this).next(); }
  /// Takes the next token only if it is this one.
  bool consume(llvm::StringRef token);
  /// Takes `brackets[0]` and all up to its `brackets[1]`, if that comes next.
  bool consumeGroup(llvm::StringRef brackets);
  /// Jumps over the numbers that follow a `dense`, which may be gigabytes, and returns them.
  llvm::StringRef skipLiteral();
  /// Where the last token ended.
  const char *getPosition() const { return rest.data(); }

private:
  llvm::StringRef rest;
};

} // namespace stepwell

#endif // STEPWELL_COMPILER_INPUT_TOKENS_H
