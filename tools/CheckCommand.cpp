// `check`: runs every public function as a test.

#include "tools/Commands.h"
#include "tools/Console.h"
#include "tools/Flags.h"
#include "tools/Loading.h"
#include "tools/ValueList.h"

namespace stepwell::tools {
namespace {

/// Generated helpers have such names.
bool isTest(std::string_view name) {
  return !name.starts_with("__") && name.find('$') == std::string_view::npos;
}

/// Runs `action`, and gives the error that it ends with, if any, to standard error.
template <typename Action>
bool succeeds(Action action) {
  try {
    action();
    return true;
  } catch (const Error &error) {
    printError(error);
    return false;
  }
}

std::vector<std::string> findTests(const Module &module, const std::string &path) {
  std::vector<std::string> tests;
  for (const sw_function_info *function : module->functions())
    if (isTest(function->name))
      tests.emplace_back(function->name);
  if (tests.empty())
    throw Error(quote(path) + " has no public function to run as a test");
  return tests;
}

/// Each test has a context of its own, and so starts from the globals' initial values.
void runTest(const Module &module, const std::string &name, const Device &device) {
  Callable test(module, name);
  if (size_t count = test.info().argument_count; count > 0 && !module->hasOptionalInputs())
    throw Error("a test takes no inputs, but @" + name + " takes " + std::to_string(count));
  std::vector<Value> inputs;
  for (const std::optional<Value> &input :
       readInputs(test.info(), {}, MissingInputs::Zeros, allocatorOf(device)))
    inputs.push_back(*input);
  withContext("@" + name, [&] { test.call(inputs); });
}

bool check(const Tool &tool, const Arguments &arguments) {
  std::vector<std::string> paths = allFiles(arguments);
  Device device = openDevice(arguments);
  size_t passed = 0;
  size_t failedTests = 0;
  size_t failedFiles = 0;
  for (const std::string &path : paths) {
    Module module;
    std::vector<std::string> tests;
    if (!succeeds([&] {
          Device chosen = device;
          module = loadFile(tool, arguments, chosen, path).module;
          tests = findTests(module, path);
        })) {
      ++failedFiles;
      print("[FAILED] " + path + "\n");
    }
    for (const std::string &name : tests) {
      bool success = succeeds([&] { runTest(module, name, device); });
      ++(success ? passed : failedTests);
      print(std::string(success ? "[PASSED] " : "[FAILED] ").append(path).append(" @") + name +
            "\n");
    }
  }

  bool expectsFailure = arguments.isOn(kExpectFailureFlag);
  if (expectsFailure && failedTests + failedFiles == 0)
    printError(Error("--expect_failure was given, but every test passed"));
  print(std::to_string(passed) + " passed, " + std::to_string(failedTests + failedFiles) +
        " failed\n");
  // A file whose tests never ran is not the failure that --expect_failure is after.
  return failedFiles == 0 && expectsFailure == (failedTests > 0);
}

} // namespace

Command checkCommand() {
  return {.name = "check",
          .usage = "FILE... [FLAG]...",
          .summary = "Run every public function as a test",
          .details = "A test passes if it runs to its end and all its check ops hold. Names that\n"
                     "start with __ or contain $ are skipped.\n",
          .flags = withLoadingFlags(withSimulatorFlags({&kExpectFailureFlag})),
          .examples = {"FILE", "FILE --threads=1 --expect_failure"},
          .run = check};
}

} // namespace stepwell::tools
