// One value as it is written on a command line: `2x3xf32=1.5`, `7`, `@a.npy` and the like.

#ifndef STEPWELL_TOOLS_VALUEREADER_H
#define STEPWELL_TOOLS_VALUEREADER_H

#include "tools/InputFile.h"
#include "tools/Value.h"

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace stepwell::tools {

/// Parses a type such as "2x3xf32". Gives nothing if `text` does not have that form.
std::optional<Type> parseType(std::string_view text);

/// It remembers how far each file has been read, for the values that start with `+`.
class ValueReader {
public:
  using FileOpener = std::function<InputFile(const std::string &path)>;
  /// Sees a value's type before any memory is spent on it, and throws to refuse it.
  using TypeCheck = std::function<void(const Type &type)>;

  explicit ValueReader(Allocator allocator, FileOpener openFile = InputFile::open)
      : allocator(std::move(allocator)), openFile(std::move(openFile)) {}

  /// A number that is written without a type is a scalar of type `untyped`, which is also the type
  /// of a .npy file that cannot name its own. `*path` gives one array each time, while `hasMore`.
  Value read(std::string_view text, sw_element_type untyped, const TypeCheck &check);

  /// Whether `+path` has anything left to read.
  bool hasMore(const std::string &path);

  /// An array of a .npz file, and a text that `read` takes for it.
  struct Member {
    std::string name;
    std::string text;
  };
  /// Empty unless `text` names such a file.
  std::vector<Member> listMembers(std::string_view text);

private:
  /// `reference` is a path after `@`, `+` or `*`.
  InputFile &findFile(std::string_view reference);
  Value readFile(std::string_view reference, const std::optional<Type> &type,
                 sw_element_type wanted, const TypeCheck &check);

  Allocator allocator;
  FileOpener openFile;
  std::map<std::string, InputFile> files;
  /// Those that are open, but of which nothing has been read.
  std::map<std::string, InputFile> peeked;
};

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_VALUEREADER_H
