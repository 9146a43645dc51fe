#include "compiler/Input/Tokens.h"

#include "llvm/ADT/StringExtras.h"

namespace stepwell {

using llvm::StringRef;

static size_t measureString(StringRef text) {
  // With `find`, since a string may be gigabytes of weights.
  for (size_t end = text.find('"', 1); end != StringRef::npos; end = text.find('"', end + 1)) {
    StringRef before = text.take_front(end);
    if ((before.size() - before.rtrim('\\').size()) % 2 == 0)
      return end + 1;
  }
  return text.size();
}

static size_t measureToken(StringRef text) {
  char first = text.front();
  if (first == '"')
    return measureString(text);
  if (text.starts_with("->"))
    return 2;
  bool hasSigil = first == '%' || first == '@' || first == '#' || first == '!' || first == '^';
  if (!hasSigil && !llvm::isAlnum(first) && first != '_')
    return 1;
  const char *end = text.data() + 1;
  for (const char *limit = text.end(); end != limit; ++end) {
    char c = *end;
    bool continuesValue =
        first == '%' && (c == '#' || (c == '-' && end + 1 != limit && end[1] != '>'));
    if (!llvm::isAlnum(c) && c != '_' && c != '.' && c != '$' && !continuesValue)
      break;
  }
  return end - text.data();
}

StringRef Tokens::next() {
  const char *at = rest.begin();
  for (const char *limit = rest.end(); at != limit; ++at) {
    if (*at == '/' && at + 1 != limit && at[1] == '/')
      at = StringRef(at, limit - at)
               .take_until([](char c) { return c == '\n' || c == '\r'; })
               .end() -
           1;
    else if (!llvm::isSpace(*at))
      break;
  }
  rest = rest.drop_front(at - rest.begin());
  StringRef token = rest.take_front(rest.empty() ? 0 : measureToken(rest));
  rest = rest.drop_front(token.size());
  return token;
}

bool Tokens::consume(StringRef token) {
  Tokens after = *this;
  if (after.next() != token)
    return false;
  *this = after;
  return true;
}

bool Tokens::consumeGroup(StringRef brackets) {
  if (!consume(brackets.take_front()))
    return false;
  for (int depth = 1; depth > 0;) {
    StringRef token = next();
    if (token.empty())
      return false;
    if (token == "dense")
      skipLiteral();
    else if (token.size() == 1)
      depth += (token[0] == brackets[0]) - (token[0] == brackets[1]);
  }
  return true;
}

StringRef Tokens::skipLiteral() {
  if (!rest.starts_with("<["))
    return {};
  StringRef literal = rest.take_front(rest.find('>'));
  // A comment or a string could hold that bracket.
  if (literal.contains('/') || literal.contains('"'))
    return {};
  rest = rest.substr(literal.size() + 1);
  return literal;
}

} // namespace stepwell
