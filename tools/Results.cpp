// Carries out --output and --expected_output.

#include "tools/Results.h"

#include "tools/Console.h"
#include "tools/Error.h"
#include "tools/Flags.h"
#include "tools/Npy.h"
#include "tools/OutputFile.h"

#include <algorithm>
#include <list>

namespace stepwell::tools {
namespace {

bool isFile(const std::string &output) { return output.find_first_of("@+") == 0; }

Tolerance readTolerance(const Arguments &arguments) {
  Tolerance tolerance;
  for (auto [flag, field] : {std::pair{&kF16ThresholdFlag, &tolerance.f16},
                             {&kBf16ThresholdFlag, &tolerance.bf16},
                             {&kF32ThresholdFlag, &tolerance.f32},
                             {&kF64ThresholdFlag, &tolerance.f64},
                             {&kRelativeToleranceFlag, &tolerance.relative}})
    *field = arguments.nonNegativeNumber(*flag).value_or(*field);
  std::string mode = arguments.last(kEqualityModeFlag).value_or("approximate");
  if (mode != "approximate" && mode != "exact")
    throw Error("--equality_mode must be approximate or exact, but is " + quote(mode));
  tolerance.exact = mode == "exact";
  return tolerance;
}

void checkOutputs(const std::vector<std::string> &outputs, const std::string &programPath) {
  std::vector<std::string> paths;
  for (const std::string &output : outputs) {
    if (output.empty() || output == "-")
      continue;
    if (!isFile(output) || output.size() == 1)
      throw Error("--output takes @FILE, +FILE, - or nothing, but got " + quote(output));
    std::string path = output.substr(1);
    if (path.ends_with(".npz") || path.ends_with(".pb"))
      throw Error(quote(path) +
                  " is of a kind that is only read; write each result to a .npy file");
    auto replaces = [&](const std::string &other) { return replacesFile(path, other); };
    if (replaces(programPath))
      throw Error(quote(path) + " is the file being run, so it cannot take a result");
    if (output.starts_with('@') && std::ranges::any_of(paths, replaces))
      throw Error(quote(output) + " would overwrite an earlier result; " + quote("+" + path) +
                  " appends to it");
    paths.push_back(path);
  }
}

} // namespace

ResultHandler::ResultHandler(const Arguments &arguments, const sw_function_info &function,
                             const Allocator &allocator)
    : maxElements(arguments.integer(kMaxElementsFlag, 0, INT64_MAX).value_or(1024)),
      tolerance(readTolerance(arguments)) {
  if (arguments.last(kExpectedOutputFlag)) {
    expected = readExpectedOutputs(function, arguments.all(kExpectedOutputFlag), allocator);
  } else if (arguments.last(kOutputFlag)) {
    outputs = arguments.all(kOutputFlag);
    requireOnePerResult(function, outputs.size(), "--output");
    checkOutputs(outputs, singleFile(arguments));
  }
}

bool ResultHandler::takesStandardOutput() const {
  return std::ranges::any_of(outputs, [](const std::string &output) {
    return isFile(output) && isStandardOutput(output.substr(1));
  });
}

bool ResultHandler::handle(const std::vector<Value> &results, const TextSink &sink) const {
  if (!expected.empty())
    return compare(results, sink);
  for (size_t i = 0; i < results.size(); ++i)
    if (outputs.empty() || outputs[i] == "-")
      printResult(i, results[i], maxElements, sink);
  writeFiles(results);
  return true;
}

void ResultHandler::handleUnknown(const std::string &why) const {
  std::string text = "the values of the results are unknown, since " + why;
  if (!expected.empty())
    throw Error(text + ", so --expected_output cannot be checked");
  printAside("note: " + text + "; none is printed or written\n");
}

bool ResultHandler::compare(const std::vector<Value> &results, const TextSink &sink) const {
  bool allMatch = true;
  for (size_t i = 0; i < results.size(); ++i) {
    std::optional<std::string> mismatch =
        expected[i] ? findMismatch(results[i], *expected[i], tolerance) : std::nullopt;
    if (!mismatch)
      continue;
    allMatch = false;
    sink("[FAILED] result[" + std::to_string(i) + "]: " + *mismatch + "\n  expected:\n");
    printValue(*expected[i], maxElements, sink);
    sink("  actual:\n");
    printValue(results[i], maxElements, sink);
  }
  if (allMatch)
    sink("[SUCCESS] all function outputs matched their expected values.\n");
  return allMatch;
}

void ResultHandler::writeFiles(const std::vector<Value> &results) const {
  std::list<OutputFile> files;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!isFile(outputs[i]))
      continue;
    std::string path = outputs[i].substr(1);
    auto file = std::ranges::find_if(files, [&](const OutputFile &open) {
      return open.name() == path || replacesFile(path, open.name());
    });
    if (file == files.end())
      file = files.emplace(files.end(), path,
                           outputs[i].starts_with('+') ? OutputFile::Mode::Append
                                                       : OutputFile::Mode::Replace);
    file->refuseTerminal();
    if (path.ends_with(".npy") || path.ends_with(".NPY"))
      writeNpy(results[i], [&](std::string_view bytes) { file->write(bytes); });
    else
      file->write(results[i].bytes());
  }
  std::ranges::for_each(files, &OutputFile::flush);
  std::ranges::for_each(files, &OutputFile::commit);
}

} // namespace stepwell::tools
