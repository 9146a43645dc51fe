// Cuts a log into dumps, and a dump into ops, by its text alone: much of it no parser of ours
// takes.

#ifndef STEPWELL_SIMULATOR_LOGS_DUMPS_H
#define STEPWELL_SIMULATOR_LOGS_DUMPS_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringRef.h"

#include <string>
#include <vector>

namespace stepwell::sim {

using namespace mlir;

/// The text of one op.
struct OpText {
  bool isFunction() const { return name.ends_with(".func"); }
  /// The ops of its body.
  std::vector<OpText> split() const;

  StringRef text;
  int64_t line = 0;
  /// Such as "func.func", and its symbol, if it has one.
  StringRef name;
  StringRef symbol;
  bool isPrivate = false;
  /// What is inside its last braces, or in the generic form its first region. Null if none.
  StringRef body;
};

struct Dump {
  enum When : uint8_t { Before, After, AfterFailure };

  When when = After;
  /// The flag name, if the banner gives one. Empty for a file with no banner.
  std::string pass;
  StringRef file;
  /// Of the banner, or zero.
  int64_t line = 0;
  /// After a failure, the last error above the banner.
  StringRef error;

  /// After a banner, the first whole op. With no banner, every op of the file.
  std::vector<OpText> ops;
  bool isCut = false;
  /// The whole definition of each alias, and the hexadecimal digits of each resource.
  llvm::MapVector<StringRef, StringRef> aliases;
  llvm::MapVector<StringRef, StringRef> resources;
};

/// As UTF-8, without colours or what a terminal, a mail or a CI service puts before each line.
/// Lines keep their numbers.
std::string cleanLog(StringRef bytes);

bool hasBanner(StringRef text);

/// The dumps refer to `text` and `file`.
std::vector<Dump> splitLog(StringRef text, StringRef file);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_LOGS_DUMPS_H
