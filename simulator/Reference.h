// The interpreter as a device. This header needs neither LLVM nor MLIR.

#ifndef STEPWELL_SIMULATOR_REFERENCE_H
#define STEPWELL_SIMULATOR_REFERENCE_H

#include "compiler/TuningFile.h"
#include "runtime/HostTensor.h"
#include "runtime/Status.h"
#include "simulator/Gpu/Counters.h"
#include "simulator/Npu/Context.h"

#include <functional>
#include <string>

namespace stepwell::sim {

struct ReferenceOptions {
  /// Zero for the default.
  uint64_t stepLimit = 0;
  /// Receives what the program prints.
  void (*print)(std::string_view) = nullptr;
  /// If there is one, the program is compiled for this GPU, and its threads are simulated.
  std::string target;
  /// As in `CompileOptions`.
  std::map<std::string, int64_t> pinned;
  Tuning tuning;
  /// How to launch a `gpu.func` that the program does not. Each is empty, or has x, y and z.
  std::vector<int64_t> grid;
  std::vector<int64_t> block;
  /// If it is set, what the GPU's threads do is added to it.
  GpuCounters *counters = nullptr;
  /// Set for designs. After a call, a `whyUnknown` that is not empty says that the results mean
  /// nothing.
  npu::Context *npu = nullptr;
};

/// A program, run as it was written or as a GPU would run it.
class ReferenceProgram {
public:
  /// Makes calls of one function, and keeps the globals between them.
  using Caller = std::function<Status(std::span<const sw_input>, std::vector<HostTensor> &results)>;

  /// `source` must be followed by a NUL, and last as long as the program. On failure it gives null,
  /// and `diagnostics` has the error, ready to print.
  static std::unique_ptr<ReferenceProgram> read(std::string_view source, const std::string &name,
                                                const ReferenceOptions &options,
                                                std::string &diagnostics);
  virtual ~ReferenceProgram() = default;

  virtual std::vector<const sw_function_info *> getFunctions() const = 0;
  virtual Status addParameters(const std::string &scope, const std::string &path) = 0;
  /// The caller must not outlive the program.
  virtual Caller open(size_t function) = 0;
};

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_REFERENCE_H
