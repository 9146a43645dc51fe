// The wording that error messages share.

#include "tools/Error.h"

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace stepwell::tools {
namespace {

/// The fewest insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
size_t editDistance(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
    }
  }
  return cost.back().back();
}

bool continuesUtf8Character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

} // namespace

Error systemError(const std::string &action) {
  int code = errno;
  return Error(action + ": " + std::generic_category().message(code));
}

std::string quote(std::string_view text) {
  constexpr size_t kLongest = 300;
  size_t kept = std::min(text.size(), kLongest);
  while (kept > 0 && kept < text.size() && continuesUtf8Character(text[kept]))
    --kept;
  std::string result = "'";
  for (char c : text.substr(0, kept))
    result += static_cast<unsigned char>(c) < ' ' || c == '\x7F' ? '?' : c;
  return result + (kept < text.size() ? "...'" : "'");
}

std::string didYouMean(std::string_view word, const std::vector<std::string> &candidates) {
  constexpr size_t kLongestWord = 64;
  if (word.size() > kLongestWord)
    return "";
  const std::string *closest = nullptr;
  size_t limit = std::clamp<size_t>((word.size() + 1) / 3, 1, 3);
  for (const std::string &candidate : candidates) {
    size_t distance = editDistance(word, candidate);
    if (distance < limit || (distance == limit && !closest)) {
      closest = &candidate;
      limit = distance;
    }
  }
  return closest ? "; did you mean " + quote(*closest) + "?" : "";
}

} // namespace stepwell::tools
