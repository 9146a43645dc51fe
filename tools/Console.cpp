// Standard output and standard error.

#include "tools/Console.h"

#include "tools/Descriptor.h"

#include <unistd.h>

namespace stepwell::tools {

void print(std::string_view text) {
  if (!writeAll(STDOUT_FILENO, text))
    throw systemError("cannot write to standard output");
}

void printAside(std::string_view text) { writeAll(STDERR_FILENO, text); }

void printError(const Error &error) {
  if (dynamic_cast<const Diagnostics *>(&error))
    printAside(error.what());
  else
    printAside("error: " + std::string(error.what()) + "\n");
}

} // namespace stepwell::tools
