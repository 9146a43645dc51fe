// Standard output and standard error.

#ifndef STEPWELL_TOOLS_CONSOLE_H
#define STEPWELL_TOOLS_CONSOLE_H

#include "tools/Error.h"

#include <string_view>

namespace stepwell::tools {

/// Writes to standard output, unbuffered so that it stays in order with standard error. Throws if
/// the text cannot be written.
void print(std::string_view text);

/// Writes to standard error. There is nowhere to report a failure.
void printAside(std::string_view text);

void printError(const Error &error);

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_CONSOLE_H
