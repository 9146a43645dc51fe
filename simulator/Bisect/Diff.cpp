// Lines are aligned with their values' names left out, since one new op renumbers all that follow.
// Aligned lines then differ only if they use values that do not correspond.

#include "simulator/Bisect/Diff.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"

namespace stepwell::sim {
namespace {

struct DiffLine {
  struct Name {
    std::string text;
    bool isDefinition;
  };

  std::string text;
  /// Equal for lines that are equal but for names and indentation.
  size_t pattern = 0;
  std::vector<Name> names;
};

} // namespace

static DiffLine splitNames(StringRef text) {
  DiffLine line{text.str()};
  // An op's results come before the first of these, and so do a loop's indices.
  size_t end = std::min(text.find(" = "), text.find(") in ("));
  std::string pattern;
  for (StringRef rest = text.ltrim(); !rest.empty();) {
    auto [plain, after] = rest.split('%');
    StringRef name =
        after.take_while([](char c) { return llvm::isAlnum(c) || c == '_' || c == '-'; });
    pattern += plain.str() + "%";
    rest = after.drop_front(name.size());
    bool isResult = end != StringRef::npos && text.size() - rest.size() <= end &&
                    (text.ltrim().starts_with("%") || text.substr(end).starts_with(")"));
    if (!name.empty())
      line.names.push_back(
          {name.str(), isResult || rest.starts_with(" = ") || rest.starts_with(": ")});
  }
  line.pattern = llvm::hash_value(pattern);
  return line;
}

static std::vector<DiffLine> printLines(Operation *op) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  op->print(stream, OpPrintingFlags()
                        .useLocalScope()
                        .enableDebugInfo(false)
                        .elideLargeElementsAttrs(64)
                        .elideLargeResourceString(64));
  std::vector<DiffLine> lines;
  for (StringRef line : llvm::split(StringRef(text).rtrim(), '\n'))
    lines.push_back(splitNames(line));
  return lines;
}

/// A mark for each step from `before` to `after`: '-', '+', or ' ' for a line of both.
static std::string alignLines(ArrayRef<DiffLine> before, ArrayRef<DiffLine> after) {
  size_t common = std::min(before.size(), after.size());
  size_t head = 0;
  size_t tail = 0;
  while (head < common && before[head].pattern == after[head].pattern)
    ++head;
  while (head + tail < common && before.rbegin()[tail].pattern == after.rbegin()[tail].pattern)
    ++tail;
  const DiffLine *old = before.data() + head;
  const DiffLine *now = after.data() + head;
  size_t rows = before.size() - head - tail;
  size_t columns = after.size() - head - tail;

  // The longest common subsequence. Only its start is ever shown, so only that is worth the time.
  constexpr size_t kWindow = 2000;
  size_t height = std::min(rows, kWindow);
  size_t width = std::min(columns, kWindow);
  std::vector<uint16_t> table((height + 1) * (width + 1));
  auto longest = [&, data = table.data()](size_t i, size_t j) -> uint16_t & {
    return data[i * (width + 1) + j];
  };
  for (size_t i = height; i-- > 0;)
    for (size_t j = width; j-- > 0;)
      longest(i, j) = old[i].pattern == now[j].pattern
                          ? longest(i + 1, j + 1) + 1
                          : std::max(longest(i + 1, j), longest(i, j + 1));

  std::string marks(head, ' ');
  size_t i = 0;
  size_t j = 0;
  while (i < height && j < width) {
    marks += old[i].pattern == now[j].pattern         ? ' '
             : longest(i + 1, j) >= longest(i, j + 1) ? '-'
                                                      : '+';
    i += marks.back() != '+';
    j += marks.back() != '-';
  }
  return marks.append(rows - i, '-').append(columns - j, '+').append(tail, ' ');
}

/// Every line of both, each after its mark.
static std::vector<std::string> markLines(ArrayRef<DiffLine> before, ArrayRef<DiffLine> after) {
  // What each name of one text is called in the other. A value of a changed line has no entry.
  llvm::StringMap<std::string> forward;
  llvm::StringMap<std::string> backward;
  std::vector<std::string> lines;
  auto takeAlone = [&](char mark, ArrayRef<DiffLine> &side, llvm::StringMap<std::string> &names) {
    const DiffLine &line = side.consume_front();
    for (const DiffLine::Name &name : line.names)
      if (name.isDefinition)
        names.erase(name.text);
    lines.push_back(mark + line.text);
  };
  for (char mark : alignLines(before, after)) {
    if (mark != ' ') {
      takeAlone(mark, mark == '-' ? before : after, mark == '-' ? forward : backward);
      continue;
    }
    const DiffLine &old = before.consume_front();
    const DiffLine &now = after.consume_front();
    bool isSame = true;
    for (auto [a, b] : llvm::zip(old.names, now.names)) {
      if (a.isDefinition || (!forward.contains(a.text) && !backward.contains(b.text))) {
        forward[a.text] = b.text;
        backward[b.text] = a.text;
      }
      isSame &= forward.lookup(a.text) == b.text;
    }
    if (!isSame)
      lines.push_back('-' + old.text);
    lines.push_back((isSame ? ' ' : '+') + now.text);
  }
  return lines;
}

std::string formatDiff(Operation *before, Operation *after) {
  constexpr size_t kContext = 2;
  constexpr size_t kMostLines = 80;
  constexpr size_t kLongestLine = 400;
  std::vector<std::string> lines = markLines(printLines(before), printLines(after));
  auto isChanged = [](const std::string &line) { return line.front() != ' '; };
  std::string text;
  size_t shown = 0;
  size_t next = 0;
  for (auto [i, line] : llvm::enumerate(lines)) {
    ArrayRef<std::string> near = ArrayRef(lines).drop_front(i - std::min(i, kContext));
    if (llvm::none_of(near.take_front(std::min(i, kContext) + kContext + 1), isChanged))
      continue;
    if (shown++ == kMostLines)
      return text + "  ... and " +
             std::to_string(llvm::count_if(ArrayRef(lines).drop_front(i), isChanged)) +
             " more lines that differ\n";
    text += i > next ? "  ...\n" : "";
    text += line.substr(0, kLongestLine) + (line.size() > kLongestLine ? " ...\n" : "\n");
    next = i + 1;
  }
  return text;
}

} // namespace stepwell::sim
