// Commands and flags as tables, and the parser that reads a command line by them.

#ifndef STEPWELL_TOOLS_COMMANDLINE_H
#define STEPWELL_TOOLS_COMMANDLINE_H

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stepwell::tools {

struct Flag {
  /// As `--help` shows it, dashes included. Users may swap `-` and `_` inside it.
  std::string_view name;
  /// What `--help` calls its value. Empty for a switch.
  std::string_view valueName;
  std::string_view help;
};

inline constexpr Flag kHelpFlag{"--help", "", "Show this help"};
/// Stands for all of MLIR's flags. Its values are those flags, whole.
inline constexpr Flag kMlirFlags{"--mlir-*", "", "MLIR's flags, such as --mlir-print-ir-after-all"};

/// A parsed command line.
class Arguments {
public:
  /// Everything that is not a flag.
  std::vector<std::string> files;

  void add(const Flag &flag, std::string value) { given[&flag].push_back(std::move(value)); }
  void replace(const Flag &flag, std::vector<std::string> values) {
    given.erase(&flag);
    for (std::string &value : values)
      add(flag, std::move(value));
  }

  /// Each value given, in order.
  std::vector<std::string> all(const Flag &flag) const;
  /// The last value given.
  std::optional<std::string> last(const Flag &flag) const;
  bool isOn(const Flag &flag) const { return last(flag) == "true"; }
  std::optional<int64_t> integer(const Flag &flag, int64_t least, int64_t most) const;
  std::optional<double> nonNegativeNumber(const Flag &flag) const;

private:
  std::map<const Flag *, std::vector<std::string>> given;
};

struct Tool;

struct Command {
  std::string_view name;
  /// What follows the name in the usage line.
  std::string_view usage;
  std::string_view summary;
  std::string_view details;
  std::vector<const Flag *> flags;
  /// What follows the name. "FILE" stands for a file of the kind that the tool takes.
  std::vector<std::string_view> examples;
  /// Returns whether it succeeded. When it throws an `Error`, it has not printed that error.
  bool (*run)(const Tool &tool, const Arguments &arguments);
};

/// Takes `--flag=value` and `--flag value`, with one dash or two; `--` ends the flags.
Arguments parseArguments(std::span<const std::string> words, std::span<const Flag *const> flags);

/// A decimal integer from `least` to `most`. `what` names it in the error.
int64_t parseInteger(std::string_view text, int64_t least, int64_t most, const std::string &what);

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_COMMANDLINE_H
