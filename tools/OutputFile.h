// A file that is replaced whole or not at all.

#ifndef STEPWELL_TOOLS_OUTPUTFILE_H
#define STEPWELL_TOOLS_OUTPUTFILE_H

#include "tools/Descriptor.h"

#include <filesystem>
#include <string>
#include <string_view>

namespace stepwell::tools {

/// Bytes go to a temporary file beside the destination, which `commit` renames over it, keeping its
/// permissions and any symbolic link to it. What cannot be replaced (a device, a pipe, standard
/// output, which "-" names) is written directly.
class OutputFile {
public:
  enum class Mode { Replace, Append };

  explicit OutputFile(std::string path, Mode mode = Mode::Replace);
  OutputFile(const OutputFile &) = delete;
  OutputFile &operator=(const OutputFile &) = delete;
  /// Without a `commit`, leaves the destination as it was.
  ~OutputFile();

  const std::string &name() const { return path; }
  /// Throws if this is a terminal. Call it before writing what is not text.
  void refuseTerminal() const;
  void write(std::string_view bytes);
  /// Puts the bytes on the disk. With several files, flush all before committing any: a full disk
  /// then changes none of them.
  void flush();
  void commit();

private:
  void createTemporary();
  void copyOldContents();
  void discard();
  [[noreturn]] void fail() const;

  std::string path;
  /// Both are empty when writing directly.
  std::filesystem::path destination;
  std::filesystem::path temporary;
  Descriptor descriptor;
};

/// Whether `path` is "-" or another name for standard output, such as /dev/stdout.
bool isStandardOutput(const std::string &path);

/// Whether replacing the file at `output`, which need not exist yet, replaces the one at `other`.
bool replacesFile(const std::string &output, const std::string &other);

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_OUTPUTFILE_H
