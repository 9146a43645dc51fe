#include "report/Passes.h"

#include "llvm/Support/Base64.h"
#include "llvm/Support/Compression.h"
#include "llvm/Support/xxhash.h"

namespace stepwell::report {

/// A dump may hold all of a model's weights on one line.
constexpr size_t kLongestLine = 2000;

/// Without the indentation of its first line, so that it is the same wherever it was printed.
static std::string dedent(StringRef text) {
  size_t indent = text.size() - text.ltrim(' ').size();
  std::string result;
  for (StringRef line : llvm::split(text, '\n')) {
    line = line.drop_front(std::min(indent, line.size() - line.ltrim(' ').size())).rtrim();
    result.append(line.take_front(kLongestLine))
        .append(line.size() > kLongestLine ? " ...\n" : "\n");
  }
  return result;
}

static bool isPart(const sim::OpText &op) {
  return (op.isFunction() || op.name == "sw.kernel") && op.body.data() && !op.symbol.empty();
}

static bool mayHoldParts(const sim::OpText &op) {
  return op.name.ends_with("module") || op.name.contains("executable");
}

void PassHistory::split(const sim::OpText &op, Parts &parts, std::string &outline) {
  if (isPart(op)) {
    std::string name = "@" + op.symbol.str();
    for (int copy = 2; parts.contains(name); ++copy)
      name = "@" + op.symbol.str() + " (" + std::to_string(copy) + ")";
    parts[name] = dedent(op.text);
    outline += op.text.take_while([](char c) { return c == ' '; }).str() + op.name.str() + " " +
               name + " ...";
    return;
  }
  const char *done = op.text.begin();
  for (const sim::OpText &inner : mayHoldParts(op) ? op.split() : std::vector<sim::OpText>()) {
    outline.append(done, inner.text.begin());
    split(inner, parts, outline);
    done = inner.text.end();
  }
  outline.append(done, op.text.end());
}

int64_t PassHistory::store(StringRef text) {
  llvm::XXH128_hash_t hash = llvm::xxh3_128bits(llvm::arrayRefFromStringRef(text));
  auto [entry, isNew] = numbers.try_emplace({hash.low64, hash.high64}, texts.size());
  if (isNew) {
    SmallVector<uint8_t> packed;
    llvm::compression::zlib::compress(llvm::arrayRefFromStringRef(text), packed);
    texts.push_back(llvm::encodeBase64(packed));
  }
  return entry->second;
}

void PassHistory::add(StringRef pass, ArrayRef<sim::OpText> ops, json::Object fields) {
  Parts parts;
  for (const sim::OpText &op : ops) {
    std::string outline;
    split(op, parts, outline);
    if (!isPart(op))
      parts[(op.name + (op.symbol.empty() ? "" : " @") + op.symbol).str()] += dedent(outline);
  }
  json::Array changes;
  for (const auto &[name, text] : parts) {
    int64_t number = store(text);
    int64_t before = std::exchange(latest.try_emplace(name, -1).first->second, number);
    if (before != number)
      changes.push_back(
          json::Object{{"name", toText(name)}, {"before", before}, {"after", number}});
  }
  fields["name"] = toText(pass);
  fields["changes"] = std::move(changes);
  passes.push_back(std::move(fields));
}

void PassHistory::add(StringRef pass, ModuleOp module, json::Object fields) {
  constexpr int64_t kMostElements = 16;
  std::string text;
  llvm::raw_string_ostream stream(text);
  // Aliases would be numbered afresh by each pass.
  if (module)
    module->print(
        stream,
        OpPrintingFlags().useLocalScope().assumeVerified().elideLargeElementsAttrs(kMostElements));
  std::vector<sim::OpText> whole;
  if (module)
    whole.push_back({.text = text,
                     .name = "module",
                     .body = StringRef(text).slice(text.find('\n'), text.rfind('}'))});
  add(pass, whole, std::move(fields));
}

void PassHistory::addAssembly(StringRef title, StringRef text) {
  Parts parts;
  std::string name = "(head)";
  for (StringRef line : llvm::split(text, '\n')) {
    if (line.contains(".type") && line.rtrim().ends_with("function"))
      name = line.split(".type").second.rsplit(',').first.trim();
    else if (line.contains(".entry "))
      name = line.split(".entry ").second.split('(').first;
    parts[name].append(line.take_front(kLongestLine)).append("\n");
  }
  json::Array changes;
  for (const auto &[function, code] : parts)
    changes.push_back(
        json::Object{{"name", toText(function)}, {"before", -1}, {"after", store(code)}});
  passes.push_back(json::Object{{"name", title.str()}, {"changes", std::move(changes)}});
}

} // namespace stepwell::report
