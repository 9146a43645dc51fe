// Schedules that `stepwell tune` has found, as users store them. This header needs no LLVM.

#ifndef STEPWELL_COMPILER_TUNINGFILE_H
#define STEPWELL_COMPILER_TUNINGFILE_H

#include <map>
#include <string>
#include <string_view>

namespace stepwell {

struct TuningKey {
  /// What the kernel computes, whatever it is called and wherever it stands.
  std::string kernel;
  /// The name of a target, with its chip.
  std::string chip;

  auto operator<=>(const TuningKey &) const = default;
};

struct TuningEntry {
  /// As the output of flow prints it.
  std::string schedule;
  /// These are for people.
  std::string source;
  double speedup = 0;
};

using Tuning = std::map<TuningKey, TuningEntry>;

/// Throws `std::runtime_error`. Text with nothing in it has no entries.
Tuning parseTuning(std::string_view text);
std::string formatTuning(const Tuning &tuning);

} // namespace stepwell

#endif // STEPWELL_COMPILER_TUNINGFILE_H
