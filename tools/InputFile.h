// A file read once from its start, without seeking, so that pipes serve as well as files.

#ifndef STEPWELL_TOOLS_INPUTFILE_H
#define STEPWELL_TOOLS_INPUTFILE_H

#include "tools/Descriptor.h"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace stepwell::tools {

class InputFile {
public:
  /// "-" is standard input.
  static InputFile open(const std::string &path);
  static InputFile fromBytes(std::string name, std::string bytes);

  /// What messages call it.
  const std::string &name() const { return fileName; }
  /// The bytes not yet read, where that is known without reading them.
  std::optional<uint64_t> remaining() const;

  /// The next `size` bytes, or fewer at the end, left unread. Valid until the next call.
  std::string_view peek(size_t size);
  /// Returns how many bytes it read: `size`, or fewer at the end.
  size_t read(char *target, size_t size);
  std::string read(size_t size);
  std::string readToEnd();

  /// Bytes that are followed by a NUL.
  struct Contents {
    std::shared_ptr<const void> owner;
    std::string_view bytes;
  };
  /// As `readToEnd`, but a large file that has only been peeked at is mapped, not copied.
  Contents mapToEnd();

private:
  size_t readDescriptor(char *target, size_t size);

  std::string fileName;
  Descriptor descriptor;
  /// Bytes that come before the descriptor's position.
  std::string lookahead;
};

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_INPUTFILE_H
