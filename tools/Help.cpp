// Lays out --help.

#include "tools/Help.h"

#include <algorithm>

namespace stepwell::tools {
namespace {

std::string commandLine(const Tool &tool, const Command &command, std::string_view rest) {
  return std::string(tool.name) + " " + std::string(command.name) + (rest.empty() ? "" : " ") +
         std::string(rest) + "\n";
}

std::string example(const Tool &tool, const Command &command, std::string_view text) {
  std::string line = "  " + commandLine(tool, command, text);
  if (size_t file = line.find("FILE"); file != std::string::npos)
    line.replace(file, 4, tool.compiler ? "model.mlir" : "model.swm");
  return line;
}

std::string describeFile(const Tool &tool) {
  return tool.compiler ? "FILE is an ONNX model or an MLIR program; run, check and bench also take "
                         "a module.\n"
                         "- is standard input.\n"
                       : "FILE is a module from 'stepwell compile'; - is standard input.\n";
}

} // namespace

std::string formatColumns(const Rows &rows, std::string_view indent) {
  size_t width = 0;
  for (const auto &row : rows)
    width = std::max(width, row.first.size());
  std::string text;
  for (const auto &[left, right] : rows)
    text.append(indent).append(left).append(width + 2 - left.size(), ' ').append(right) += '\n';
  return text;
}

std::string toolHelp(const Tool &tool) {
  std::string name(tool.name);
  Rows commands;
  std::string examples;
  for (const Command &command : tool.commands) {
    commands.emplace_back(command.name, command.summary);
    examples += example(tool, command, command.examples.front());
  }
  std::string text = "Usage: " + name + " COMMAND [FILE] [FLAG]...\n";
  if (!tool.defaultCommand.empty())
    text +=
        "       " + name + " FILE [FLAG]...  (means " + std::string(tool.defaultCommand) + ")\n";
  return text + "       " + name + " --version\n\n" + std::string(tool.summary) + "\n" +
         describeFile(tool) + "\nCommands:\n" + formatColumns(commands, "  ") + "\nExamples:\n" +
         examples + "\n'" + name + " COMMAND --help' lists a command's flags.\n";
}

std::string commandHelp(const Tool &tool, const Command &command) {
  Rows flags;
  for (const Flag *flag : tool.flagsOf(command)) {
    std::string spelling(flag->name);
    if (!flag->valueName.empty())
      spelling.append(spelling.starts_with("--") ? "=" : " ").append(flag->valueName);
    flags.emplace_back(spelling, flag->help);
  }
  std::string text =
      "Usage: " + commandLine(tool, command, command.usage) + "\n" + std::string(command.summary) +
      ".\n" +
      (command.usage.empty() || command.details.starts_with("FILE is") ? "" : describeFile(tool));
  if (!command.details.empty())
    text += "\n" + std::string(command.details);
  text += "\nFlags:\n" + formatColumns(flags, "  ") + "\nExamples:\n";
  for (std::string_view line : command.examples)
    text += example(tool, command, line);
  return text;
}

} // namespace stepwell::tools
