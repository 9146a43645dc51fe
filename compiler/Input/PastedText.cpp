#include "compiler/Input/PastedText.h"

#include "compiler/Input/Tokens.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"

namespace stepwell {

using llvm::StringRef;

/// Lines of weights are long, and what tells a line's kind is at its start.
constexpr size_t kLongestPrefix = 400;

/// Where on its line something that may stand at the top of a program starts.
static std::optional<size_t> findTopLevelStart(StringRef line) {
  static const llvm::Regex kStart(
      "^[[:space:]]*([#!][[:alpha:]_][[:alnum:]_.]* *=|\\{-#|\"[a-z_]+\\.[a-z_.]+\" *\\()|"
      "(builtin\\.)?module( +@[^ ]+)? *(attributes *)?\\{|aie\\.device *\\(|"
      "[a-z_]+(\\.[a-z_]+)+( +(public|private|mutable))* +@[[:alnum:]_\"]");
  llvm::SmallVector<StringRef> groups;
  if (!kStart.match(line.take_front(kLongestPrefix).split("//").first, &groups))
    return std::nullopt;
  return groups[0].ltrim().data() - line.data();
}

/// Such a line is more likely part of a damaged program than of a message about one.
static bool looksLikeCode(StringRef line) {
  StringRef code = line.take_front(kLongestPrefix).split("//").first.trim();
  return code.starts_with('%') || code.starts_with("return") || code == "}" ||
         (code.ends_with('{') && code.contains('@'));
}

static bool isBanner(StringRef line) {
  line = line.take_front(kLongestPrefix);
  return line.contains("IR Dump After") || line.contains("IR Dump Before");
}

/// Whether every bracket in `text` is closed.
static bool isComplete(StringRef text) {
  Tokens tokens(text);
  for (StringRef token = tokens.peek(); !token.empty(); token = tokens.peek()) {
    if (token != "{" && token != "(")
      tokens.next();
    else if (!tokens.consumeGroup(token == "{" ? "{}" : "()"))
      return false;
  }
  return true;
}

std::optional<std::string> explainPastedText(StringRef text, size_t line) {
  llvm::SmallVector<StringRef> split;
  text.split(split, '\n');
  llvm::ArrayRef<StringRef> lines = split;
  const auto *first = llvm::find_if(lines, findTopLevelStart);
  if (first == lines.end() || line == 0 || line > lines.size())
    return std::nullopt;
  auto number = [&](const StringRef *at) { return at - lines.begin() + 1; };
  size_t column = *findTopLevelStart(*first);
  std::string start = llvm::formatv("its first line of IR is line {0}, `{1}`", number(first),
                                    first->substr(column).take_front(60).rtrim());

  StringRef before = text.take_front(first->data() + column - text.data());
  const StringRef *faulty = &lines[line - 1];
  if (faulty <= first && !Tokens(before).next().empty() &&
      std::none_of(lines.begin(), first, looksLikeCode))
    return "this file has other text before the program: " + start + "; remove what precedes that";

  const auto *secondDump = std::find_if(first, lines.end(), isBanner);
  if (faulty >= secondDump)
    return llvm::formatv("this file is a log of several IR dumps: {0}, and the next dump starts at "
                         "line {1}; keep only one",
                         start, number(secondDump));

  // The parser may blame the end of the last token that it understood.
  for (const StringRef *next = faulty; next != lines.end() && next > first; ++next) {
    if (Tokens(*next).next().empty() || (next == faulty && next->trim() == "}"))
      continue;
    StringRef program = text.slice(before.size(), next->data() - text.data());
    if (findTopLevelStart(*next) || looksLikeCode(*next) || !program.contains('}') ||
        !isComplete(program))
      break;
    return llvm::formatv("this file has other text after the program: {0}, and it ends before line "
                         "{1}; remove the rest",
                         start, number(next));
  }
  return std::nullopt;
}

} // namespace stepwell
