// Bisection as a library. This header needs neither LLVM nor MLIR.

#ifndef STEPWELL_SIMULATOR_BISECT_REQUEST_H
#define STEPWELL_SIMULATOR_BISECT_REQUEST_H

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stepwell::sim {

struct SourceFile {
  /// What messages call it. For a file in a folder, its path, folder included.
  std::string name;
  /// Followed by a NUL.
  std::string_view bytes;
};

struct BisectRequest {
  /// A program, a log, the files under a folder of dumps, or a before and an after file.
  std::vector<SourceFile> files;
};

struct BisectResult {};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_BISECT_REQUEST_H
