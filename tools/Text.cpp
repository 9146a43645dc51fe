#include "tools/Text.h"

#include "tools/Error.h"

#include <algorithm>
#include <bit>
#include <cstdio>

namespace stepwell::tools {

static std::string printDouble(const char *format, int precision, double value) {
  std::string text(std::snprintf(nullptr, 0, format, precision, value), '\0');
  std::snprintf(text.data(), text.size() + 1, format, precision, value);
  return text;
}

std::string formatNumber(double value, int digits) { return printDouble("%.*g", digits, value); }
std::string formatFixed(double value, int decimals) { return printDouble("%.*f", decimals, value); }

static bool isControl(unsigned char c) { return c < ' ' || c == 0x7F; }

std::string withoutControls(std::string text) {
  std::ranges::replace_if(text, isControl, ' ');
  return text;
}

std::string formatTable(const Table &table, std::string_view alignments) {
  std::vector<size_t> widths(alignments.size());
  for (const std::vector<std::string> &row : table)
    for (size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], row[i].size());
  std::string text;
  for (const std::vector<std::string> &row : table) {
    for (size_t i = 0; i < row.size(); ++i) {
      std::string padding(widths[i] - row[i].size(), ' ');
      text += (alignments[i] == 'r' ? padding + row[i] : row[i] + padding) + "  ";
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

/// The bytes of the character that `text` starts with; zero if it is not UTF-8.
static size_t measureCharacter(std::string_view text) {
  auto lead = static_cast<unsigned char>(text.front());
  size_t length = std::countl_one(lead);
  if (length == 0)
    return 1;
  if (length == 1 || length > 4 || length > text.size())
    return 0;
  uint32_t code = lead & (0x7FU >> length);
  for (unsigned char next : text.substr(1, length - 1)) {
    if (std::countl_one(next) != 1)
      return 0;
    code = code << 6 | (next & 0x3FU);
  }
  constexpr uint32_t kLeast[] = {0x80, 0x800, 0x10000};
  bool isSurrogate = code >= 0xD800 && code < 0xE000;
  return code >= kLeast[length - 2] && code <= 0x10FFFF && !isSurrogate ? length : 0;
}

std::string quoteJson(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    size_t length = measureCharacter(text);
    char first = text.front();
    if (length == 0 || isControl(first) || first == '"' || first == '\\') {
      char escape[7];
      std::snprintf(escape, sizeof escape, "\\u%04x", length == 0 ? 0xFFFD : first);
      quoted += escape;
    } else {
      quoted += text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return quoted + "\"";
}

std::string formatJsonObject(const JsonFields &fields) {
  std::vector<std::string> members;
  for (const auto &[name, value] : fields)
    members.push_back(quoteJson(name) + ": " + value);
  return "{" + join(members) + "}";
}

} // namespace stepwell::tools
