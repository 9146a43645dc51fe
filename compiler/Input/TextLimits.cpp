#include "compiler/Input/TextLimits.h"

#include "compiler/Input/Tokens.h"

#include "llvm/ADT/StringMap.h"

#include <vector>

namespace stepwell {

/// Each operator of an affine expression is a level of recursion too.
constexpr int kMostChainedOperators = 1000;

namespace {

class Scanner {
public:
  explicit Scanner(llvm::StringRef text) : text(text), tokens(text) {}

  std::optional<ExceededLimit> run() {
    for (llvm::StringRef token = tokens.next(); !token.empty(); token = tokens.next()) {
      size_t start = token.data() - text.data();
      int depth = scan(token);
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
  int scan(llvm::StringRef token) {
    char c = token.front();
    int depth = std::ssize(closers);
    if (size_t kind = llvm::StringRef("([{<").find(c); kind != llvm::StringRef::npos) {
      closers.push_back(")]}>"[kind]);
      return depth + 1;
    }
    if (token == "dense")
      return depth + measureLiteral(tokens.skipLiteral());
    if (c == '#' || c == '!')
      return depth + scanAlias(token);
    if (!closers.empty() && c == closers.back()) {
      closers.pop_back();
    } else if (c == '%' || c == '@') {
      // An alias's value has neither, so the definition has ended.
      openAlias = nullptr;
      operators = 0;
    } else if (c == ',' || c == ':' || c == '=') {
      operators = 0;
    } else {
      operators += c == '+' || c == '*' || token == "-" || token == "mod" || token == "floordiv" ||
                   token == "ceildiv";
    }
    return depth;
  }

  /// An alias nests as deep as its definition, and definitions can build on each other.
  int scanAlias(llvm::StringRef name) {
    if (!closers.empty() || tokens.peek() != "=")
      return aliasDepths.lookup(name);
    openAlias = &aliasDepths[name];
    return 0;
  }

  static int measureLiteral(llvm::StringRef literal) {
    int depth = 1;
    int deepest = 0;
    for (char c : literal) {
      if (c == '[')
        deepest = std::max(deepest, ++depth);
      else if (c == ']')
        --depth;
    }
    return deepest;
  }

  llvm::StringRef text;
  Tokens tokens;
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
