// The command-line parser.
//
// It is our own because the libraries cannot tell `--output=` (an empty value) from `--output`
// (the value follows), nor pass a family of flags through with values of their own.

#include "tools/CommandLine.h"

#include "tools/Error.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace stepwell::tools {
namespace {

/// MLIR's flags that need a value, which may therefore be the next word.
constexpr std::string_view kMlirFlagsWithValues[] = {
    "mlir-elide-elementsattrs-if-larger",
    "mlir-elide-resource-strings-if-larger",
    "mlir-output-format",
    "mlir-pass-pipeline-crash-reproducer",
    "mlir-pass-statistics-display",
    "mlir-print-elementsattrs-with-hex-if-larger",
    "mlir-print-ir-after",
    "mlir-print-ir-before",
    "mlir-print-ir-tree-dir",
    "mlir-timing-display",
};

/// A flag's name without its leading dashes, and with `-` for `_`.
std::string canonicalName(std::string_view spelling) {
  std::string name(spelling.substr(spelling.starts_with("--") ? 2 : 1));
  std::ranges::replace(name, '_', '-');
  return name == "h" ? "help" : name;
}

const Flag &findFlag(std::string_view spelling, std::span<const Flag *const> flags) {
  std::string name = canonicalName(spelling);
  std::vector<std::string> known;
  for (const Flag *flag : flags) {
    if (flag == &kMlirFlags ? name.starts_with("mlir-") : name == canonicalName(flag->name))
      return *flag;
    known.emplace_back(flag->name);
  }
  std::string hint = didYouMean("--" + name, known);
  throw Error("unknown flag " + quote(spelling) +
              (hint.empty() ? "; --help lists the flags of this command" : hint));
}

std::string switchValue(const Flag &flag, const std::optional<std::string> &value) {
  if (!value || value == "true" || value == "1")
    return "true";
  if (value == "false" || value == "0")
    return "false";
  throw Error(std::string(flag.name) + " takes no value, or true or false, but got " +
              quote(*value));
}

template <typename Number>
bool parseWhole(std::string_view text, Number &number) {
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

} // namespace

Arguments parseArguments(std::span<const std::string> words, std::span<const Flag *const> flags) {
  Arguments arguments;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--") {
      arguments.files.insert(arguments.files.end(), word + 1, words.end());
      break;
    }
    if (!word->starts_with('-') || *word == "-") {
      arguments.files.push_back(*word);
      continue;
    }

    size_t equals = word->find('=');
    std::string spelling = word->substr(0, equals);
    std::string name = canonicalName(spelling);
    const Flag &flag = findFlag(spelling, flags);
    bool needsValue = !flag.valueName.empty() || std::ranges::count(kMlirFlagsWithValues, name) > 0;
    std::optional<std::string> value;
    if (equals != std::string::npos) {
      value = word->substr(equals + 1);
    } else if (needsValue) {
      ++word;
      // One dash may open a value: a negative number, or "-" for a standard stream.
      if (word == words.end() || word->starts_with("--"))
        throw Error(spelling + " needs a value");
      value = *word;
    }

    if (&flag == &kMlirFlags)
      arguments.add(flag, "--" + name + (value ? "=" + *value : ""));
    else
      arguments.add(flag, needsValue ? *value : switchValue(flag, value));
  }
  return arguments;
}

int64_t parseInteger(std::string_view text, int64_t least, int64_t most, const std::string &what) {
  int64_t number = 0;
  if (parseWhole(text, number) && least <= number && number <= most)
    return number;
  throw Error(what + " must be a whole number from " + std::to_string(least) + " to " +
              std::to_string(most) + ", but is " + quote(text));
}

std::vector<std::string> Arguments::all(const Flag &flag) const {
  auto found = given.find(&flag);
  return found == given.end() ? std::vector<std::string>() : found->second;
}

std::optional<std::string> Arguments::last(const Flag &flag) const {
  auto found = given.find(&flag);
  return found == given.end() ? std::nullopt : std::optional(found->second.back());
}

std::optional<int64_t> Arguments::integer(const Flag &flag, int64_t least, int64_t most) const {
  std::optional<std::string> text = last(flag);
  if (!text)
    return std::nullopt;
  return parseInteger(*text, least, most, std::string(flag.name));
}

std::optional<double> Arguments::nonNegativeNumber(const Flag &flag) const {
  std::optional<std::string> text = last(flag);
  if (!text)
    return std::nullopt;
  double number = 0;
  if (!parseWhole(*text, number) || !std::isfinite(number) || number < 0)
    throw Error(std::string(flag.name) + " must be a number, zero or more, but is " + quote(*text));
  return number;
}

} // namespace stepwell::tools
