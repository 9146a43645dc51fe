#include "compiler/Input/TextLimits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

#include <vector>

namespace stepwell {

/// Each operator of an affine expression is a level of recursion too.
constexpr int kMostChainedOperators = 1000;

namespace {

class Scanner {
public:
  explicit Scanner(llvm::StringRef text) : text(text) {}

  std::optional<ExceededLimit> run() {
    while (position < text.size()) {
      size_t start = position;
      int depth = scanToken();
      if (depth > kDeepestNesting)
        return ExceededLimit{start, "nesting is deeper than the limit of " +
                                        std::to_string(kDeepestNesting) + " levels"};
      if (operators > kMostChainedOperators)
        return ExceededLimit{start, "an expression has more than the limit of " +
                                        std::to_string(kMostChainedOperators) + " operators"};
      if (openAlias)
        *openAlias = std::max(*openAlias, depth);
    }
    return std::nullopt;
  }

private:
  /// Returns the depth that the token reaches.
  int scanToken() {
    char c = text[position++];
    int depth = std::ssize(closers);
    if (c == '"') {
      skipString();
    } else if (c == '/' && text.substr(position).starts_with("/")) {
      position = text.find('\n', position);
    } else if (c == '-' && text.substr(position).starts_with(">")) {
      ++position;
    } else if (size_t kind = llvm::StringRef("([{<").find(c); kind != llvm::StringRef::npos) {
      closers.push_back(")]}>"[kind]);
      return depth + 1;
    } else if (!closers.empty() && c == closers.back()) {
      closers.pop_back();
    } else if (c == '#' || c == '!') {
      return depth + scanAlias();
    } else if (c == '%' || c == '@') {
      // An alias's value has neither, so the definition has ended.
      openAlias = nullptr;
      operators = 0;
    } else if (c == ',' || c == ':' || c == '=') {
      operators = 0;
    } else if (c == '+' || c == '-' || c == '*') {
      ++operators;
    } else if (llvm::isAlpha(c)) {
      llvm::StringRef word = scanWord();
      operators += word == "mod" || word == "floordiv" || word == "ceildiv";
    }
    return depth;
  }

  /// An alias nests as deep as its definition, and definitions can build on each other.
  int scanAlias() {
    llvm::StringRef name = scanWord();
    if (!closers.empty() || !text.substr(position).ltrim().starts_with("="))
      return aliasDepths.lookup(name);
    openAlias = &aliasDepths[name];
    return 0;
  }

  /// The word whose first character was just read.
  llvm::StringRef scanWord() {
    size_t start = position - 1;
    while (position < text.size() &&
           (llvm::isAlnum(text[position]) || llvm::StringRef("_$.").contains(text[position])))
      ++position;
    return text.slice(start, position);
  }

  void skipString() {
    // With `find`, since a string may be gigabytes of weights.
    while ((position = text.find('"', position)) != llvm::StringRef::npos) {
      llvm::StringRef before = text.take_front(position++);
      if ((before.size() - before.rtrim('\\').size()) % 2 == 0)
        return;
    }
  }

  llvm::StringRef text;
  size_t position = 0;
  std::vector<char> closers;
  int operators = 0;
  llvm::StringMap<int> aliasDepths;
  int *openAlias = nullptr;
};

} // namespace

std::optional<ExceededLimit> findExceededLimit(std::string_view text) {
  return Scanner(text).run();
}

} // namespace stepwell
