// JSON's grammar (RFC 8259). Numbers that are only skipped are not checked.

#include "runtime/Json.h"

#include <algorithm>
#include <charconv>

namespace stepwell {
namespace {

constexpr int kDeepestNesting = 64;

void appendUtf8(uint32_t code, std::string &target) {
  int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  constexpr uint8_t kLeads[] = {0x00, 0xC0, 0xE0, 0xF0};
  target += static_cast<char>(kLeads[trailing] | code >> (6 * trailing));
  while (trailing-- > 0)
    target += static_cast<char>(0x80 | (code >> (6 * trailing) & 0x3F));
}

} // namespace

void JsonReader::fail(const std::string &reason) {
  if (firstFault.empty())
    firstFault = reason + " at byte " + std::to_string(position);
  position = text.size();
}

char JsonReader::peek() {
  position = std::min(text.find_first_not_of(" \t\r\n", position), text.size());
  return position < text.size() ? text[position] : '\0';
}

bool JsonReader::accept(char wanted) {
  bool isNext = peek() == wanted;
  position += isNext;
  return isNext;
}

void JsonReader::expect(char wanted) {
  if (!accept(wanted))
    fail(std::string("expected '") + wanted + "'");
}

void JsonReader::list(char open, char close, const std::function<void()> &item) {
  if (++depth > kDeepestNesting)
    fail("the nesting is too deep");
  expect(open);
  if (firstFault.empty() && !accept(close)) {
    do
      item();
    while (accept(','));
    expect(close);
  }
  --depth;
}

void JsonReader::object(const std::function<void(const std::string &)> &member) {
  list('{', '}', [&] {
    std::string key = string();
    expect(':');
    member(key);
  });
}

void JsonReader::array(const std::function<void()> &element) { list('[', ']', element); }

uint32_t JsonReader::hexDigits() {
  uint32_t code = 0;
  std::string_view digits = text.substr(position, 4);
  if (std::from_chars(digits.begin(), digits.end(), code, 16).ptr - digits.begin() == 4)
    position += 4;
  else
    fail("expected four hex digits");
  return code;
}

void JsonReader::unescape(std::string &target) {
  constexpr std::string_view kLetters = "\"\\/bfnrt";
  char letter = position < text.size() ? text[position++] : '\0';
  if (size_t index = kLetters.find(letter); index != std::string_view::npos) {
    target += "\"\\/\b\f\n\r\t"[index];
    return;
  }
  if (letter != 'u')
    return fail("an unknown escape");
  uint32_t code = hexDigits();
  if (code >> 10 == 0xD800 >> 10 && text.substr(position).starts_with("\\u")) {
    position += 2;
    code = 0x10000 + ((code & 0x3FF) << 10 | (hexDigits() & 0x3FF));
  }
  appendUtf8(code, target);
}

std::string JsonReader::string() {
  std::string value;
  expect('"');
  while (position < text.size()) {
    char next = text[position++];
    if (next == '"')
      return value;
    if (next == '\\')
      unescape(value);
    else
      value += next;
  }
  fail("a string does not end");
  return value;
}

int64_t JsonReader::count() {
  int64_t value = 0;
  bool isNegative = peek() == '-';
  auto [end, error] = std::from_chars(text.begin() + position, text.end(), value);
  if (isNegative || error != std::errc()) {
    fail("expected a whole number from 0 to 2^63 - 1");
    return 0;
  }
  position = end - text.begin();
  return value;
}

void JsonReader::skip() {
  switch (peek()) {
  case '{':
    return object([&](const std::string &) { skip(); });
  case '[':
    return array([&] { skip(); });
  case '"':
    string();
    return;
  default:
    size_t end = std::min(text.find_first_of(",]} \t\r\n", position), text.size());
    if (end == position)
      return fail("expected a value");
    position = end;
  }
}

void JsonReader::finish() {
  peek();
  if (position < text.size())
    fail("more text follows the end");
}

} // namespace stepwell
