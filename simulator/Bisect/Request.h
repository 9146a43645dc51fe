// Bisection as a library. This header needs neither LLVM nor MLIR.

#ifndef STEPWELL_SIMULATOR_BISECT_REQUEST_H
#define STEPWELL_SIMULATOR_BISECT_REQUEST_H

#include "compiler/TuningFile.h"
#include "runtime/HostTensor.h"

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stepwell {
struct NestedPass;
} // namespace stepwell

namespace stepwell::sim {

struct SourceFile {
  /// What messages call it. For a file in a folder, its path, folder included.
  std::string name;
  /// Followed by a NUL.
  std::string_view bytes;
};

/// What the user says of one function's arguments.
struct GivenInputs {
  /// One for each argument.
  std::vector<std::optional<HostTensor>> values;
  /// Dynamic sizes, by their symbols.
  std::map<std::string, int64_t> sizes;
};

struct BisectRequest {
  /// A program, a log, the files under a folder of dumps, or a before and an after file.
  std::vector<SourceFile> files;
  bool isFolder = false;
  /// These are flags' values, and are empty or zero if they were not given.
  std::string target;
  std::string function;
  std::vector<uint32_t> pushConstants;
  /// Each scope and file.
  std::vector<std::pair<std::string, std::string>> parameters;
  Tuning tuning;
  size_t threads = 0;
  uint64_t stepLimit = 0;

  /// Whether there are inputs, or results to take, which belong to one function.
  bool hasValues = false;
  /// What runs the machine code. Empty if that is left out.
  std::string device = "cpu";
  bool wantsReproducer = false;
  /// Set if the user gave any. Throws if they do not fit the function.
  std::function<GivenInputs(const sw_function_info &)> readInputs;
  /// If set, receives the results of the first snapshot that ran.
  std::function<void(const sw_function_info &, const std::vector<HostTensor> &)> takeResults;
  /// Receives the report, as it grows.
  std::function<void(std::string_view)> print;
  /// If set, also receives each snapshot's pass, its line in a log, and what the report says of it.
  std::function<void(const std::string &pass, int64_t line, const std::string &status)> onSnapshot;
  /// If set, may change the passes of one phase before they run. Tests plant faults with it.
  std::function<void(std::string_view phase, std::vector<NestedPass> &)> editPasses;
};

struct Culprit {
  /// Flag names. There are several if the snapshots between them could not be compared.
  std::vector<std::string> passes;
  int64_t line = 0;
  std::string reason;
  /// If it was asked for, and if the passes' input is at hand.
  std::string reproducer;
};

struct BisectResult {
  /// The compiler's notes, or its error if it refused the program.
  std::string diagnostics;
  bool isRefused = false;
  int64_t snapshots = 0;
  int64_t executed = 0;
  std::optional<Culprit> culprit;
  /// Unless empty, why neither a culprit nor agreement could be shown.
  std::string inconclusive;
};

/// Throws `std::runtime_error` for what the user can put right, and whatever the callbacks throw.
BisectResult bisect(const BisectRequest &request);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_BISECT_REQUEST_H
