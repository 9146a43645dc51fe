// Makes and shows values without a device or a disk, for the unit tests and the fuzzers.

#ifndef STEPWELL_TEST_TOOLS_VALUES_H
#define STEPWELL_TEST_TOOLS_VALUES_H

#include "tools/Error.h"
#include "tools/Npy.h"
#include "tools/Printing.h"
#include "tools/ValueReader.h"

#include <map>
#include <string>

namespace stepwell::tools {

/// Gives exactly the bytes asked for, so that AddressSanitizer sees any access past them.
inline std::shared_ptr<char> allocateSmall(size_t bytes) {
  if (bytes > 1 << 16)
    throw Error("cannot allocate " + counted(bytes, "byte"));
  return {new char[bytes], std::default_delete<char[]>()};
}

inline void acceptAnyType(const Type &) {}

/// A reader whose files are the entries of `files`.
inline ValueReader makeReader(std::map<std::string, std::string> files = {}) {
  return ValueReader(allocateSmall, [files = std::move(files)](const std::string &path) {
    if (!files.contains(path))
      throw Error("cannot open " + quote(path));
    return InputFile::fromBytes(path, files.at(path));
  });
}

inline Value parseValue(std::string_view text, sw_element_type untyped = SW_TYPE_I32) {
  return makeReader().read(text, untyped, acceptAnyType);
}

inline std::string toNpy(const Value &value) {
  std::string file;
  writeNpy(value, [&](std::string_view bytes) { file += bytes; });
  return file;
}

/// The printed form, without its newline.
inline std::string show(const Value &value, size_t maxElements = SIZE_MAX) {
  std::string text;
  printValue(value, maxElements, [&](std::string_view piece) { text += piece; });
  text.pop_back();
  return text;
}

/// The message of the error that `action` ends with.
template <typename Action>
std::string errorOf(Action action) {
  try {
    action();
  } catch (const Error &error) {
    return error.what();
  }
  return "(no error)";
}

} // namespace stepwell::tools

#endif // STEPWELL_TEST_TOOLS_VALUES_H
