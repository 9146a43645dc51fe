// One page on what a compile did, and why. This header needs neither LLVM nor MLIR.

#ifndef STEPWELL_REPORT_EXPLAIN_H
#define STEPWELL_REPORT_EXPLAIN_H

#include "compiler/Compiler.h"
#include "simulator/Bisect/Request.h"

namespace stepwell::report {

/// The two roofs of a roofline.
struct Limits {
  double gigaOperations;
  double gigabytes;
  /// Where the figures come from.
  std::string origin;
};

struct Request {
  /// Its one file is a program or a log. The rest is for a log, which is bisected.
  sim::BisectRequest source;
  CompileOptions options;
  /// Gives each dynamic size of a function a value, by its name.
  std::function<std::map<std::string, int64_t>(const sw_function_info &)> chooseSizes;
  /// Nothing unless this machine has the target's chip.
  std::function<std::optional<Limits>(const std::string &target)> measureLimits;
};

struct Explanation {
  /// HTML. Empty if the program was refused.
  std::string page;
  /// The compiler's notes, or its error.
  std::string diagnostics;
};

/// Throws as `sim::bisect` does.
Explanation explain(const Request &request);

} // namespace stepwell::report

#endif // STEPWELL_REPORT_EXPLAIN_H
