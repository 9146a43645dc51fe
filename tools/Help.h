// The text of --help, made from the tables of commands and flags.

#ifndef STEPWELL_TOOLS_HELP_H
#define STEPWELL_TOOLS_HELP_H

#include "tools/Tool.h"

#include <string>
#include <utility>
#include <vector>

namespace stepwell::tools {

std::string toolHelp(const Tool &tool);
std::string commandHelp(const Tool &tool, const Command &command);

using Rows = std::vector<std::pair<std::string, std::string>>;

/// A line for each row, with the second column aligned.
std::string formatColumns(const Rows &rows, std::string_view indent = "");

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_HELP_H
