// Carries a tuning file to the passes that choose schedules, and what they could choose back to the
// tuner. Both travel as attributes, so the IR alone says what each pass will do.

#ifndef STEPWELL_COMPILER_SCHEDULE_TUNED_H
#define STEPWELL_COMPILER_SCHEDULE_TUNED_H

#include "compiler/Compiler.h"
#include "compiler/Dialect/Sw.h"

namespace stepwell {

void attachTuning(ModuleOp program, const Tuning &tuning, bool listsKernels);

/// After flow, if `listsKernels` was asked for.
std::vector<TunableKernel> takeTunableKernels(ModuleOp program);

/// Spells what a kernel computes: its kind, its operands, and a digest of `details`.
std::string makeKernelKey(StringRef kind, TypeRange operands, StringRef details);

/// The choice of one kernel's schedule.
class TunedChoice {
public:
  /// `place` is in the kernel's variant.
  TunedChoice(Operation *place, function_ref<std::string()> getKey);

  /// Null if the file has no entry for it, or one that does not fit, which gets a warning.
  Attribute find(function_ref<bool(Attribute)> fits);

  /// Gives `kernel` its schedule.
  void apply(sw::KernelOp kernel, Attribute schedule,
             function_ref<SmallVector<Attribute>()> listNeighbours) const;

private:
  Operation *place;
  DictionaryAttr tuning;
  std::string key;
  Attribute found;
};

/// On a kernel whose schedule is from the tuning file.
inline constexpr StringLiteral kFromTuningAttr = "from_tuning";

/// Warns if there is a tuning file, and it has no entry for any kernel of `variant`.
void warnIfTuningIsUnused(ModuleOp variant);

} // namespace stepwell

#endif // STEPWELL_COMPILER_SCHEDULE_TUNED_H
