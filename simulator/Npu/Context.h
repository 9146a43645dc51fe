// What the designs of one program share: their settings, and what they add up to. This header needs
// neither LLVM nor MLIR.

#ifndef STEPWELL_SIMULATOR_NPU_CONTEXT_H
#define STEPWELL_SIMULATOR_NPU_CONTEXT_H

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace mlir {
class Operation;
} // namespace mlir

namespace stepwell::sim::npu {

/// What becomes of a task that is pushed to a full queue.
enum class FullQueue : uint8_t { BySyntax, Drop, Wait };

struct Settings {
  /// If there is one, every delay is stretched at random.
  std::optional<uint64_t> seed;
  /// Words are counted but not moved, and cores skip the loops whose cost is known.
  bool isTimingOnly = false;
  bool keepsTrace = false;
  FullQueue fullQueue = FullQueue::BySyntax;
};

/// In cycles. Those of the DMA are summed over its channels.
struct TileCounters {
  int64_t coreBusy = 0;
  int64_t coreStalls = 0;
  int64_t dmaLockStalls = 0;
  int64_t dmaStreamStalls = 0;
};

/// A column and a row.
using Place = std::pair<int64_t, int64_t>;

/// What `--stats` writes. Designs run one after another, so all but `coresUsed` are sums.
struct Counters {
  /// One JSON object, on one line.
  std::string toJson() const;

  int64_t cycles = 0;
  double microseconds = 0;
  int64_t coresUsed = 0;
  int64_t hostBytes = 0;
  double macs = 0;
  /// The cycles that those would take at the peak rate, and those that all cores together had.
  double macCycles = 0;
  double coreCycles = 0;
  std::map<Place, TileCounters> tiles;
};

/// What `--trace` writes.
struct Trace {
  /// Later spans are left out, so that a viewer can still open the file.
  static constexpr size_t kMostSpans = 1'000'000;

  struct Span {
    /// Where the sequence's own are, the column is -1.
    Place place;
    /// A core, a channel or the sequence.
    std::string lane;
    std::string name;
    double startMicroseconds;
    double microseconds;
  };

  /// In the trace event format, which Perfetto opens.
  std::string toJson() const;

  std::vector<Span> spans;
};

struct Context {
  /// Each is given once.
  void warn(const std::string &message);
  /// Forgets all that runs have added.
  void clear();

  Settings settings;
  /// A module with bodies for the functions that designs only declare. It may be null.
  mlir::Operation *kernels = nullptr;

  Counters counters;
  Trace trace;
  std::vector<std::string> warnings;
  /// Why values that came out undefined are no fault of the design. Empty if they are.
  std::string whyUnknown;
};

} // namespace stepwell::sim::npu

#endif // STEPWELL_SIMULATOR_NPU_CONTEXT_H
