// What becomes of a function's results: they are printed, written to files or compared.

#ifndef STEPWELL_TOOLS_RESULTS_H
#define STEPWELL_TOOLS_RESULTS_H

#include "tools/CommandLine.h"
#include "tools/Comparison.h"
#include "tools/Printing.h"
#include "tools/ValueList.h"

#include <string>
#include <vector>

namespace stepwell::tools {

class ResultHandler {
public:
  /// Checks the flags and reads the expected values, so that a mistake shows before the call.
  ResultHandler(const Arguments &arguments, const sw_function_info &function,
                const Allocator &allocator);

  /// Whether the user said what to do with the results. If not, `handle` prints them.
  bool hasInstructions() const { return !expected.empty() || !outputs.empty(); }
  /// Whether a result's bytes go to standard output, which must then carry nothing else.
  bool takesStandardOutput() const;

  /// Returns false on a mismatch.
  bool handle(const std::vector<Value> &results, const TextSink &sink) const;
  /// In place of `handle`, for results that mean nothing. Throws if they were to be compared.
  void handleUnknown(const std::string &why) const;

private:
  bool compare(const std::vector<Value> &results, const TextSink &sink) const;
  void writeFiles(const std::vector<Value> &results) const;

  size_t maxElements;
  Tolerance tolerance;
  ValueList expected;
  /// The values of `--output`.
  std::vector<std::string> outputs;
};

} // namespace stepwell::tools

#endif // STEPWELL_TOOLS_RESULTS_H
