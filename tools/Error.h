// How the commands fail: one exception that carries one finished sentence, and help in writing it.

#ifndef STEPWELL_TOOLS_ERROR_H
#define STEPWELL_TOOLS_ERROR_H

#include "runtime/Text.h"

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace stepwell::tools {

/// Something that the user can put right. The command prints it and exits with 1.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// An error that the compiler has already laid out, with its location and its "error:".
class Diagnostics : public Error {
public:
  using Error::Error;
};

/// "`action`: " and the system's words for the current `errno`.
Error systemError(const std::string &action);

/// Runs `action`, and puts "`context`: " before the message of any `Error` from it.
template <typename Action>
auto withContext(const std::string &context, Action &&action) {
  try {
    return action();
  } catch (const Error &error) {
    throw Error(context + ": " + error.what());
  }
}

/// The user's own text in quotes, on one line, and cut if it is long.
std::string quote(std::string_view text);

/// "; did you mean 'X'?" if one of `candidates` is close to `word`, else nothing.
std::string didYouMean(std::string_view word, const std::vector<std::string> &candidates);

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_ERROR_H
