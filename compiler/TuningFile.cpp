#include "compiler/TuningFile.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/JSON.h"

namespace stepwell {

namespace json = llvm::json;

constexpr llvm::StringLiteral kFormat = "stepwell-tuning";
constexpr int64_t kVersion = 1;

[[noreturn]] static void refuse(const llvm::Twine &why) { throw std::runtime_error(why.str()); }

/// LLVM's parser recurses, and has no limit of its own.
static bool isNestedDeeply(llvm::StringRef text) {
  constexpr int kDeepest = 64;
  int depth = 0;
  bool isQuoted = false;
  for (size_t i = 0; i < text.size() && depth <= kDeepest; ++i) {
    isQuoted ^= text[i] == '"';
    if (isQuoted)
      i += text[i] == '\\' ? 1 : 0;
    else
      depth += llvm::StringRef("[{").count(text[i]) - llvm::StringRef("]}").count(text[i]);
  }
  return depth > kDeepest;
}

Tuning parseTuning(std::string_view given) {
  llvm::StringRef text = given;
  text.consume_front("\xEF\xBB\xBF");
  if (text.trim().empty())
    return {};
  if (isNestedDeeply(text))
    refuse("it is no tuning file: its brackets are nested too deeply");
  llvm::Expected<json::Value> root = json::parse(text);
  if (!root)
    refuse("it is no tuning file, which is JSON in UTF-8: " + llvm::toString(root.takeError()));
  const json::Object *file = root->getAsObject();
  if (!file || file->getString("format") != kFormat)
    refuse(R"(it is no tuning file, which has "format": ")" + kFormat + "\"");
  int64_t version = file->getInteger("version").value_or(0);
  if (version > kVersion)
    refuse("its format has version " + llvm::Twine(version) + ", from a newer Stepwell");
  const json::Array *entries = file->getArray("entries");
  if (version < 1 || !entries)
    refuse(R"(a tuning file needs a "version", and a list of "entries")");

  Tuning tuning;
  for (auto [i, value] : llvm::enumerate(*entries)) {
    const json::Object *entry = value.getAsObject();
    auto get = [&](llvm::StringRef field) {
      std::optional<llvm::StringRef> found = entry ? entry->getString(field) : std::nullopt;
      if (!found)
        refuse("its entry " + llvm::Twine(i + 1) + " needs a string for \"" + field + "\"");
      return found->str();
    };
    TuningKey key = {get("kernel"), get("chip")};
    tuning[key] = {get("schedule"), entry->getString("source").value_or("").str(),
                   entry->getNumber("speedup").value_or(0)};
  }
  return tuning;
}

std::string formatTuning(const Tuning &tuning) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  json::OStream out(stream, /*IndentSize=*/2);
  auto addEntry = [&](const TuningKey &key, const TuningEntry &entry) {
    out.attribute("kernel", key.kernel);
    out.attribute("chip", key.chip);
    out.attribute("schedule", entry.schedule);
    out.attribute("source",
                  json::isUTF8(entry.source) ? entry.source : json::fixUTF8(entry.source));
    out.attributeBegin("speedup");
    out.rawValue([&](llvm::raw_ostream &raw) { raw << llvm::format("%.3f", entry.speedup); });
    out.attributeEnd();
  };
  out.object([&] {
    out.attribute("format", kFormat);
    out.attribute("version", kVersion);
    out.attributeArray("entries", [&] {
      for (const auto &[key, entry] : tuning)
        out.object([&] { addEntry(key, entry); });
    });
  });
  return text + "\n";
}

} // namespace stepwell
