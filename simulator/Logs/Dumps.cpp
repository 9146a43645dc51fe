#include "simulator/Logs/Dumps.h"

#include "compiler/Input/Tokens.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Regex.h"

namespace stepwell::sim {

constexpr size_t kNone = StringRef::npos;

/// Where the next banner's mark, such as `// -----//`, starts.
static size_t findBanner(StringRef text, size_t from = 0) {
  // The line of a banner may be anything, if another thread was printing too.
  for (size_t at = text.find("IR Dump ", from); at != kNone; at = text.find("IR Dump ", at + 1)) {
    StringRef rest = text.substr(at + 8);
    StringRef above = text.slice(from, at);
    StringRef start = above.rtrim("/-* ");
    StringRef mark = above.substr(start.size());
    if ((rest.starts_with("After ") || rest.starts_with("Before ")) &&
        (mark.contains("--") || mark.contains("***")))
      return start.size() + from + mark.find_first_not_of(' ');
  }
  return kNone;
}

bool hasBanner(StringRef text) { return findBanner(text) != kNone; }

/// Replaces each `mark`, and as much after it as `measure` says, with `replacement`.
static void replaceEach(std::string &text, StringRef mark, StringRef replacement,
                        function_ref<size_t(StringRef)> measure = nullptr) {
  if (!StringRef(text).contains(mark))
    return;
  std::string result;
  for (StringRef rest = text; !rest.empty();) {
    auto [before, after] = rest.split(mark);
    result.append(before).append(before.size() < rest.size() ? replacement : "");
    rest = after.substr(measure ? measure(after) : 0);
  }
  text = std::move(result);
}

/// What stands before the first banner, and alike before the line after it, stands before each.
static void blankPrefixes(std::string &text) {
  size_t banner = findBanner(text);
  if (banner == kNone)
    return;
  StringRef above = StringRef(text).take_front(banner);
  std::string prefix = above.substr(above.rfind('\n') + 1).rtrim().str();
  auto hasPrefix = [&](size_t at) {
    return llvm::equal(prefix, StringRef(text).substr(at, prefix.size()), [](char a, char b) {
      return a == b || (llvm::isDigit(a) && llvm::isDigit(b));
    });
  };
  if (prefix.empty() || !hasPrefix(text.find('\n', banner) + 1))
    return;
  for (size_t at = 0; at < text.size(); at = std::min(text.find('\n', at), text.size()) + 1)
    if (hasPrefix(at))
      text.replace(at, prefix.size(), prefix.size(), ' ');
}

std::string cleanLog(StringRef bytes) {
  std::string text;
  ArrayRef<char> raw(bytes.data(), bytes.size() & ~size_t{1});
  if (!llvm::hasUTF16ByteOrderMark(raw) || !llvm::convertUTF16ToUTF8String(raw, text))
    text = bytes;
  replaceEach(text, "\xEF\xBB\xBF", "");
  // A web page's indentation.
  replaceEach(text, "\xC2\xA0", " ");
  if (!StringRef(text).contains('\n'))
    llvm::replace(text, '\r', '\n');
  replaceEach(text, "\x1B[", "",
              [](StringRef rest) { return rest.find_first_not_of("0123456789;") + 1; });
  blankPrefixes(text);
  return text;
}

/// Reads `IR Dump After CSE (cse)`, `... CSEPass: cse{options}` or the old `... CSE ***`.
static void readBanner(StringRef banner, Dump &dump) {
  StringRef title = banner.split("IR Dump ").second;
  dump.when = title.starts_with("Before") ? Dump::Before : Dump::After;
  title = title.split(' ').second.split(" //-").first.split(" ***").first.split(" ('").first;
  title = title.split('{').first.trim();
  if (title.contains(" Failed"))
    dump.when = Dump::AfterFailure;
  if (title.contains(": "))
    title = title.split(": ").second;
  else if (title.contains(" ("))
    title = title.rsplit(" (").second.split(')').first;
  dump.pass = title.split(" Failed").first.trim();
}

namespace {

/// Takes one line after another, or one op or alias, which goes on while a bracket is open.
class Statements {
public:
  Statements(StringRef text, int64_t line) : rest(text), line(line) {}

  /// The start of the next line that is neither blank nor a comment. Empty at the end.
  StringRef peek() {
    constexpr size_t kLongest = 300;
    for (; !rest.empty(); skipLine()) {
      StringRef start = rest.ltrim(" \t\r").take_front(kLongest).split('\n').first.rtrim();
      if (!start.empty() && !start.starts_with("//"))
        return start;
    }
    return {};
  }
  void skipLine() {
    rest = rest.substr(std::min(rest.find('\n'), rest.size()) + 1);
    ++line;
  }
  /// Nothing if the text ends first.
  std::optional<OpText> take();

private:
  static bool continues(StringRef before, StringRef after);

  StringRef rest;
  int64_t line;
};

} // namespace

/// People break lines where MLIR's printer does not.
bool Statements::continues(StringRef before, StringRef after) {
  before = before.rtrim();
  after = after.ltrim();
  if (after.starts_with('{'))
    return !after.starts_with("{-#") && !after.starts_with("{\"");
  return !before.ends_with('}') &&
         (StringRef("=:,").contains(before.back()) || before.ends_with("->") ||
          after.starts_with("->") || after.starts_with("= ") || after.starts_with(": ") ||
          after.starts_with("attributes"));
}

std::optional<OpText> Statements::take() {
  OpText op = {.line = line};
  bool isGeneric = rest.ltrim().starts_with('"');
  const char *opened = nullptr;
  const char *comment = nullptr;
  const char *at = rest.begin();
  int depth = 0;
  // A log has many megabytes, and this is the one loop that sees each of them.
  for (const char *end = rest.end(); at != end; ++at) {
    switch (*at) {
    case '{':
      if (isGeneric ? depth == 1 && at[-1] == '(' && !op.body.data() : depth == 0)
        opened = at + 1;
      [[fallthrough]];
    case '(':
    case '[':
      ++depth;
      continue;
    case '}':
    case ')':
    case ']':
      if (--depth == (isGeneric ? 1 : 0) && opened)
        op.body = StringRef(opened, at - opened);
      opened = depth > (isGeneric ? 1 : 0) ? opened : nullptr;
      continue;
    case '"':
      // A string that was cut ends with its line.
      at += Tokens(StringRef(at, end - at).split('\n').first).next().size() - 1;
      continue;
    case '/':
      if (at + 1 != end && at[1] == '/') {
        comment = at;
        at += StringRef(at, end - at).split('\n').first.size() - 1;
      }
      continue;
    case '\n':
      break;
    default:
      continue;
    }
    ++line;
    StringRef before =
        rest.take_front((comment ? std::exchange(comment, nullptr) : at) - rest.begin());
    if (depth <= 0 && !continues(before, StringRef(at, end - at)))
      break;
  }
  op.text = rest.take_front(at - rest.begin());
  rest = rest.substr(op.text.size() + 1);
  return depth > 0 ? std::nullopt : std::optional(op);
}

static void readHeading(OpText &op) {
  Tokens tokens(op.text);
  StringRef first = tokens.next();
  op.name = first == "module" ? "builtin.module" : first.trim('"');
  if (first.starts_with('"')) {
    // Its attributes stand before its region, or in older MLIR after it.
    StringRef head = op.body.data() ? op.text.take_front(op.body.data() - op.text.data()) : op.text;
    for (StringRef part : {head, op.text.substr(head.size() + op.body.size())}) {
      if (part.contains("sym_name = \""))
        op.symbol = part.split("sym_name = \"").second.split('"').first;
      op.isPrivate |= part.contains("sym_visibility = \"private\"");
    }
    op.body = op.isFunction() && op.body.trim().empty() ? StringRef() : op.body;
    return;
  }
  for (StringRef token = tokens.next(); !StringRef("({=").contains(token); token = tokens.next()) {
    op.isPrivate |= token == "private";
    if (token.starts_with('@')) {
      op.symbol = token == "@" ? tokens.next().trim('"') : token.drop_front();
      break;
    }
  }
  // A declaration's last braces hold its attributes.
  if (op.body.data() &&
      op.text.take_front(op.body.data() - 1 - op.text.data()).rtrim().ends_with("attributes"))
    op.body = {};
}

std::vector<OpText> OpText::split() const {
  std::vector<OpText> ops;
  if (!body.data())
    return ops;
  Statements statements(body, line + text.take_front(body.data() - text.data()).count('\n'));
  while (!statements.peek().empty())
    if (std::optional<OpText> op = statements.take())
      readHeading(ops.emplace_back(*op));
  return ops;
}

static void readResources(StringRef section, Dump &dump) {
  Tokens tokens(section);
  StringRef name;
  for (StringRef token = tokens.next(); !token.empty(); token = tokens.next()) {
    if (token.starts_with("\"0x"))
      dump.resources.try_emplace(name, token.trim('"').drop_front(2));
    else if (token != ":")
      name = token.trim('"');
  }
}

static void readContents(StringRef text, Dump &dump) {
  static const llvm::Regex kAlias("^[#!][[:alpha:]_][[:alnum:]_$.-]* *=");
  // What a pass can run on has a symbol or a body.
  static const llvm::Regex kOp("^(module( *\\{| @| attributes|$)|\"[a-z_0-9]+\\.[a-z_0-9.]+\" *\\(|"
                               "[a-z_0-9]+\\.[a-z_0-9.]+(( +\"?[a-z_]+\"?)* +@| *\\{| attributes|"
                               "\\(.*\\{$))");
  bool takesOne = dump.line != 0;
  Statements statements(text, dump.line + 1);
  for (StringRef start = statements.peek(); !start.empty(); start = statements.peek()) {
    bool isAlias = kAlias.match(start);
    bool isResources = start.starts_with("{-#");
    bool isOp = !isAlias && !isResources && kOp.match(start);
    if (takesOne && !dump.ops.empty() && !isAlias && !isResources)
      return;
    if (!isAlias && !isResources && !isOp) {
      statements.skipLine();
      continue;
    }
    std::optional<OpText> op = statements.take();
    if (!op)
      dump.isCut = isOp || dump.ops.empty();
    else if (isAlias)
      dump.aliases.try_emplace(Tokens(start).next(), op->text);
    else if (isResources)
      readResources(op->text, dump);
    else
      readHeading(dump.ops.emplace_back(*op));
  }
}

std::vector<Dump> splitLog(StringRef text, StringRef file) {
  std::vector<Dump> dumps;
  size_t at = findBanner(text);
  if (at == kNone) {
    readContents(text, dumps.emplace_back(Dump{.file = file}));
    return dumps;
  }
  int64_t line = 1;
  for (size_t done = 0; at != kNone;) {
    StringRef above = text.slice(done, at);
    line += static_cast<int64_t>(above.count('\n'));
    Dump &dump = dumps.emplace_back(Dump{.file = file, .line = line});
    StringRef banner = text.substr(at).split('\n').first;
    readBanner(banner, dump);
    if (size_t error = dump.when == Dump::AfterFailure ? above.rfind("error: ") : kNone;
        error != kNone)
      dump.error = above.substr(error + 7).split('\n').first.rtrim();
    done = at + banner.size();
    at = findBanner(text, done);
    readContents(text.slice(done + 1, at), dump);
  }
  return dumps;
}

} // namespace stepwell::sim
