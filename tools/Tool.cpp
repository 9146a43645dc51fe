// Picks a command and runs it, turning every failure into one message and exit status 1.

#include "tools/Tool.h"

#include "stepwell/runtime.h"
#include "tools/Commands.h"
#include "tools/Console.h"
#include "tools/Flags.h"
#include "tools/Help.h"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <fcntl.h>
#include <unistd.h>

namespace stepwell::tools {
namespace {

void printCurrentException() {
  try {
    throw;
  } catch (const Error &error) {
    printError(error);
  } catch (const std::bad_alloc &) {
    printAside("error: out of memory\n");
  } catch (const std::exception &exception) {
    printError(Error(exception.what()));
  }
}

void prepareProcess() {
  // A closed pipe and a file-size limit then fail the write, like a full disk.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // Memory can run out where no handler reaches: on the compiler's threads, or in a destructor.
  std::set_terminate([] {
    if (!std::current_exception())
      std::abort();
    printCurrentException();
    std::_Exit(1);
  });
  // A file that took the number of a closed standard stream would receive that stream's text.
  // Opened the wrong way round, the placeholder fails as the closed stream would.
  for (int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (fcntl(stream, F_GETFD) < 0)
      open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

/// Takes the command's name, if there is one, off the front of `words`.
const Command &takeCommand(const Tool &tool, std::span<const std::string> &words) {
  const std::string &first = words.front();
  auto command = std::ranges::find(tool.commands, first, &Command::name);
  if (command != tool.commands.end()) {
    words = words.subspan(1);
    return *command;
  }
  bool mayBeFileOrFlag =
      first.find_first_of("-./") != std::string::npos || access(first.c_str(), F_OK) == 0;
  if (!tool.defaultCommand.empty() && mayBeFileOrFlag)
    return *std::ranges::find(tool.commands, tool.defaultCommand, &Command::name);

  std::vector<std::string> names;
  names.reserve(tool.commands.size());
  for (const Command &known : tool.commands)
    names.emplace_back(known.name);
  std::string hint = didYouMean(
      first, first.starts_with('-') ? std::vector<std::string>{"--help", "--version"} : names);
  throw Error((tool.defaultCommand.empty() ? "unknown command " : "unknown command or file ") +
              quote(first) + (hint.empty() ? "; the commands are " + join(names) : hint));
}

bool dispatch(const Tool &tool, std::span<const std::string> words) {
  if (words.empty()) {
    printAside(toolHelp(tool));
    return false;
  }
  if (words.front() == "--help" || words.front() == "-h") {
    print(toolHelp(tool));
    return true;
  }
  if (words.front() == "--version") {
    print(std::string(tool.name) + " " + sw_version() +
          (tool.compiler ? " (" + tool.compiler->version() + ")\n" : "\n"));
    return true;
  }
  if (words.front() == "--list_devices" || words.front() == "--list-devices")
    return devicesCommand().run(tool, {});

  const Command &command = takeCommand(tool, words);
  Arguments arguments = parseArguments(words, tool.flagsOf(command));
  if (arguments.isOn(kHelpFlag)) {
    print(commandHelp(tool, command));
    return true;
  }
  if (arguments.isOn(kListDevicesFlag))
    return devicesCommand().run(tool, {});
  if (command.usage.empty() && !arguments.files.empty())
    throw Error(quote(command.name) + " takes no arguments, but got " + quote(arguments.files[0]));
  if (tool.compiler)
    tool.compiler->configure(arguments);
  return command.run(tool, arguments);
}

} // namespace

std::vector<const Flag *> Tool::flagsOf(const Command &command) const {
  std::vector<const Flag *> flags = command.flags;
  if (!compiler)
    std::erase_if(flags, [&](const Flag *f) {
      if (f == &kTraceFlag)
        return std::ranges::count(command.flags, &kProfileFlag) == 0;
      return f == &kTargetFlag || f == &kTuningFlag || f == &kStepLimitFlag || f == &kMlirFlags ||
             std::ranges::count(kNpuFlags, f) > 0;
    });
  flags.push_back(&kHelpFlag);
  return flags;
}

int runTool(const Tool &tool, int argc, char **argv) {
  prepareProcess();
  try {
    return dispatch(tool, std::vector<std::string>(argv + std::min(argc, 1), argv + argc)) ? 0 : 1;
  } catch (const std::exception &) {
    printCurrentException();
    return 1;
  }
}

} // namespace stepwell::tools
